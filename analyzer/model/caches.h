// Whether a toolkit keeps what it compiles for the program's next run.
#pragma once

#include "analyzer/model/model.h"

typedef enum {
  CACHE_NONE,  // it has no cache
  CACHE_ON,
  CACHE_UNSET,      // it is off, or keeps only a part, until it is asked for
  CACHE_DISABLED,   // by its `off_variable`
  CACHE_TEMPORARY,  // its `folder_variable` names a temporary folder
  CACHE_UNKNOWN,    // the trace does not have its variables
} CacheState;

CacheState cache_state(const Model *model, const Software *toolkit);
// A variable of the program's environment; NULL where it is unset, empty or not recorded.
const char *model_variable(const Model *model, const char *name);
bool model_variable_is_on(const Model *model, const char *name);
