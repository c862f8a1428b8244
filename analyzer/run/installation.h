#pragma once

#include "analyzer/util/error.h"

// These return allocated paths, or NULL with `error` set.

// The libcuwhy.so that belongs to this executable.
char *installed_library(Error *error);

// A path to the same library that LD_PRELOAD can hold, as it cannot hold spaces or colons. Where needed it
// leads through a link in the user's own folder under /tmp, which stays there for workers that start later.
char *preloadable_library(Error *error);
