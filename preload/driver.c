#include "preload/driver.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>

#include "preload/hooks/host.h"
#include "preload/hooks/lookup.h"
#include "preload/libraries.h"

Driver driver;
_Atomic(void *) driver_functions[ROUTE_COUNT][API_DRIVER_END];

#define DECLARE_STAND_IN(symbol, ...) extern void *const stand_in_##symbol;
#define DECLARE_STAND_INS(symbol, forms, name, kind) FORMS_##forms(DECLARE_STAND_IN, symbol, )
DRIVER_APIS(DECLARE_STAND_INS)

#define STAND_IN(symbol, ...) [API_##symbol] = &stand_in_##symbol,
#define STAND_INS(symbol, forms, name, kind) FORMS_##forms(STAND_IN, symbol, )
static void *const *const stand_ins[API_DRIVER_END] = {DRIVER_APIS(STAND_INS)};

static atomic_bool found;

bool driver_find(void) {
  if (atomic_load_explicit(&found, memory_order_acquire)) return true;
  // The handle is kept for good: the collector calls the driver after the program may have closed it.
  void *library = library_if_loaded("libcuda.so.1");
  if (!library) return false;
  // Look-ups take the loader's lock, which a caller may hold already, so they stay outside of ours.
  Driver queries;
#define RESOLVE(name) queries.name = lookup_quietly(library, #name);
  DRIVER_QUERIES(RESOLVE)
  void *exports[API_DRIVER_END];
  for (Api api = API_NONE + 1; api < API_DRIVER_END; api++)
    exports[api] = lookup_quietly(library, api_table[api].symbol);
  if (exports[API_cuInit]) clock_ignore_library(exports[API_cuInit]);

  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&lock);
  if (!found) {
    driver = queries;
    for (Api api = API_NONE + 1; api < API_DRIVER_END; api++)
      driver_functions[ROUTE_POINTER][api] = exports[api];
    found = true;
  }
  pthread_mutex_unlock(&lock);
  return true;
}

void *driver_resolve(Api api, Route route) {
  int saved_errno = errno;
  driver_find();
  void *function = route == ROUTE_LINKED ? lookup_quietly(RTLD_NEXT, api_table[api].symbol) : NULL;
  if (!function) function = driver_functions[ROUTE_POINTER][api];
  if (function) driver_functions[route][api] = function;
  errno = saved_errno;
  return function;
}

void *driver_substitute(void *function) {
  if (!function || !driver_find()) return function;
  for (Api api = API_NONE + 1; api < API_DRIVER_END; api++)
    if (atomic_load_explicit(&driver_functions[ROUTE_POINTER][api], memory_order_relaxed) == function)
      return *stand_ins[api];
  return function;
}
