// The shared libraries that the process has loaded.
#pragma once

#include <stddef.h>

typedef struct {
  char **paths;
  size_t count;
} Libraries;

// A copy, so that the caller may load libraries while it goes through the list.
Libraries libraries_loaded(void);
void libraries_free(Libraries *libraries);
