// What can be told about a program before it runs.
#pragma once

#include "analyzer/util/error.h"

typedef struct {
  const char *obstacle;  // why the loader will not preload into it; NULL where it will
  bool uses_address_sanitizer;
} Program;

// Looks the name up as a shell does. Fails where there is no such program.
bool program_inspect(const char *name, Program *program, Error *error);
