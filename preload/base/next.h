// The C library's own version of a function that cuwhy hooks, or that of a later preload.
#pragma once

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>

#define HOOK_EXPORT __attribute__((visibility("default")))

// For what a sanitizer's runtime calls before it can run instrumented code, such as dlsym.
#define BEFORE_SANITIZERS __attribute__((no_sanitize("address", "thread", "undefined")))

typedef struct {
  const char *name;
  const char *version;  // NULL for the default one
  void *_Atomic address;
} NextFunction;

// Looks it up on first use, since a hook can be called before any constructor has run.
static inline void *next_function(NextFunction *next) {
  void *address = atomic_load_explicit(&next->address, memory_order_relaxed);
  if (address) return address;
  int error = errno;
  address = next->version ? dlvsym(RTLD_NEXT, next->name, next->version) : dlsym(RTLD_NEXT, next->name);
  atomic_store_explicit(&next->address, address, memory_order_relaxed);
  errno = error;
  return address;
}
