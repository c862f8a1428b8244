// The one parser of demangled C++ names. Any other name passes as a function without parameters.
#pragma once

#include <stdbool.h>

enum { MAX_IDENTIFIER = 256 };

// A piece of the parsed text.
typedef struct {
  const char *begin, *end;
} Piece;

typedef struct {
  char scoped[MAX_IDENTIFIER];  // without return type, template arguments or parameters
  bool has_parameters;
  bool is_template;
} CxxName;

CxxName cxx_name(const char *function);  // takes NULL too
CxxName cxx_argument(const char *text);  // the name with which a template argument begins
const char *cxx_unscoped(const CxxName *name);

// What stands between the name's last parentheses. Its `begin` is NULL where it ends in none.
Piece cxx_parameters(const char *function);

// Drops a void return type, namespaces and parameters, in place.
void cxx_shorten(char *function);
