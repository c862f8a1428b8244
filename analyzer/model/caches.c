#include "analyzer/model/caches.h"

#include <string.h>

#include <stdio.h>
#include "analyzer/software/platform.h"

const char *model_variable(const Model *model, const char *name) {
  char key[128];
  snprintf(key, sizeof key, "env.%s", name ? name : "");
  const char *value = trace_meta(model->trace, key);
  return value && *value ? value : NULL;
}

bool model_variable_is_on(const Model *model, const char *name) {
  const char *value = model_variable(model, name);
  return value && strcmp(value, "0") != 0;
}

CacheState cache_state(const Model *model, const Software *toolkit) {
  const CompileCache *cache = toolkit ? &toolkit->cache : NULL;
  if (!cache || (!cache->folder_variable && !cache->turn_on)) return CACHE_NONE;
  const char *folder = model_variable(model, cache->folder_variable);
  if (cache->turn_on && (!folder || !model_variable(model, cache->needed_variable))) return CACHE_UNSET;
  if (model_variable_is_on(model, cache->off_variable)) return CACHE_DISABLED;
  if (matches_any(folder, PLATFORM.temporary_places) && !matches_any(folder, PLATFORM.default_caches))
    return CACHE_TEMPORARY;
  // The variables have been recorded for as long as sampling has.
  return trace_meta(model->trace, "sampling") ? CACHE_ON : CACHE_UNKNOWN;
}
