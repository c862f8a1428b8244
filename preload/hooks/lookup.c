// Hands out hooks where a program asks for a function by name: dlsym and cuGetProcAddress.
#include "preload/hooks/lookup.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <string.h>

#include "preload/hooks/deep_binding.h"
#include "preload/hooks/hook.h"
#include "preload/hooks/next.h"
#include "preload/libraries.h"

typedef void *Dlsym(void *handle, const char *symbol);

BEFORE_SANITIZERS static Dlsym *next_dlsym(void) {
  static Dlsym *_Atomic next;
  Dlsym *known = next;
  if (known) return known;
  Dlsym *libc_dlsym = (Dlsym *)dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5");
  known = (Dlsym *)libc_dlsym(RTLD_NEXT, "dlsym");
  next = known;
  return known;
}

void *lookup_quietly(void *handle, const char *symbol) {
  void *function = next_dlsym()(handle, symbol);
  if (!function) dlerror();
  return function;
}

static bool is_ours(const void *address) {
  Dl_info theirs;
  Dl_info ours;
  return dladdr(address, &theirs) && dladdr((void *)is_ours, &ours) && theirs.dli_fbase == ours.dli_fbase;
}

static void *lookup_in_loaded(const char *path, const char *symbol) {
  void *library = library_if_loaded(path);
  if (!library) return NULL;
  void *function = lookup_quietly(library, symbol);
  dlclose(library);
  return function && !is_ours(function) ? function : NULL;
}

void *lookup_beside(const void *address, const char *symbol) {
  Dl_info info;
  struct link_map *map = NULL;
  if (!dladdr1(address, &info, (void **)&map, RTLD_DL_LINKMAP) || !map || !map->l_name[0]) return NULL;
  return lookup_in_loaded(map->l_name, symbol);
}

static void *lookup_anywhere(const char *symbol) {
  Libraries loaded = libraries_loaded();
  void *function = NULL;
  for (size_t i = 0; i < loaded.count && !function; i++) function = lookup_in_loaded(loaded.paths[i], symbol);
  libraries_free(&loaded);
  return function;
}

static bool is_in_nvidia_library(const void *address) {
  Dl_info info;
  return dladdr(address, &info) &&
         (strstr(info.dli_fname, "libnvrtc") || strstr(info.dli_fname, "libnvJitLink") ||
          strstr(info.dli_fname, "libcupti"));
}

void *lookup_linked(const void *caller, const char *symbol) {
  int saved_errno = errno;
  void *function = lookup_quietly(RTLD_NEXT, symbol);
  // Another preload keeps its turn. Between two versions of a library, the caller's own is the right one.
  if (!function || is_in_nvidia_library(function)) {
    void *own = lookup_beside(caller, symbol);
    if (own) function = own;
  }
  if (!function) function = lookup_anywhere(symbol);
  errno = saved_errno;
  return function;
}

void *lookup_hook_for(const char *symbol, void *function) {
  if (function == (void *)next_dlsym()) return (void *)dlsym;
  int saved_errno = errno;
  Api api = api_by_symbol(symbol);
  if (api >= API_DRIVER_END)
    function = library_substitute(api, function);
  else
    function = driver_substitute(function);
  errno = saved_errno;
  return function;
}

// For a hooked symbol that no library after cuwhy in the global scope has. The hook must not be found in
// its place, and the failing look-up sets dlerror.
static void *missing(const char *symbol) {
  void *volatile function = next_dlsym()(RTLD_NEXT, symbol);  // volatile: a tail call would change the caller
  return function;
}

static void *dlsym_in_library(void *handle, const char *symbol) {
  void *function = next_dlsym()(handle, symbol);
  if (!function) return NULL;
  if (is_ours(function)) return missing(symbol) ? function : NULL;
  return lookup_hook_for(symbol, function);
}

static void *dlsym_in_local_scope(void *handle, const char *symbol) {
  void *function = next_dlsym()(RTLD_DEFAULT, symbol);
  if (handle == RTLD_DEFAULT && function && !is_ours(function)) return function;
  function = lookup_beside(__builtin_return_address(0), symbol);
  return function ? lookup_hook_for(symbol, function) : missing(symbol);
}

BEFORE_SANITIZERS static bool may_be_hooked(const char *symbol) {
  if (!symbol) return false;
  if (symbol[0] == '_' && symbol[1] == '_') symbol += 2;
  return (symbol[0] == 'c' && symbol[1] == 'u') || (symbol[0] == 'n' && symbol[1] == 'v');
}

// Called from loader_entry.S, which jumps to the result.
BEFORE_SANITIZERS Dlsym *dlsym_target(void *handle, const char *symbol) {
  if (deep_binding_pending) deep_binding_redirect_pending();
  if (!may_be_hooked(symbol) || api_by_symbol(symbol) == API_NONE) return next_dlsym();
  if (handle != RTLD_DEFAULT && handle != RTLD_NEXT) return inside_cuwhy ? next_dlsym() : dlsym_in_library;
  return lookup_quietly(RTLD_NEXT, symbol) ? next_dlsym() : dlsym_in_local_scope;
}

static CUresult substitute_result(CUresult result, void **function) {
  if (result == CUDA_SUCCESS && function && !inside_cuwhy) *function = driver_substitute(*function);
  return result;
}

WATCH(cuGetProcAddress, (const char *, symbol), (void **, function), (int, version), (cuuint64_t, flags)) {
  return substitute_result(real(symbol, function, version, flags), function);
}

WATCH(cuGetProcAddress_v2, (const char *, symbol), (void **, function), (int, version), (cuuint64_t, flags),
      (CUdriverProcAddressQueryResult *, status)) {
  return substitute_result(real(symbol, function, version, flags, status), function);
}
