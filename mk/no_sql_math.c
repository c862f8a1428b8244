// The trace's writer runs none of SQL's math functions. In libcuwhy.so they all lead here, so that SQLite
// brings no libm into the traced program.
#include <math.h>

double no_sql_math(void) { return NAN; }
