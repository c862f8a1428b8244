// Creates the files of a new trace.
#pragma once

#include "store/state.h"

typedef struct {
  char database[PATH_MAX];
  char rings[PATH_MAX];
  int rings_descriptor;
} TracePaths;

// Makes the folder, the mapped rings and an empty database, under a name that no other process has or had.
// On failure it sets errno and leaves no file.
bool files_create(Store *store, TracePaths *paths);
