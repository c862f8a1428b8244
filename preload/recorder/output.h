// Chooses the folder that this process records into.
#pragma once

#include <limits.h>

// A folder that holds another run is left alone: the run goes into a numbered one beside it. One
// thread at a time.
void output_choose(char directory[PATH_MAX]);
