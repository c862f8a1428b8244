#include "preload/hooks/hook.h"

#include <dlfcn.h>

#include "preload/recorder.h"

#define DECLARE_SLOTS(symbol, kind) extern LibrarySlots slots_##symbol;
LIBRARY_APIS(DECLARE_SLOTS)

#define SLOTS(symbol, kind) [API_##symbol - API_DRIVER_END] = &slots_##symbol,
static LibrarySlots *const library_slots[] = {LIBRARY_APIS(SLOTS)};

static bool is_loaded(const void *function) {
  Dl_info info;
  return function && dladdr(function, &info) && info.dli_saddr == function;
}

void *library_substitute(Api api, void *function) {
  LibrarySlots *slots = library_slots[api - API_DRIVER_END];
  for (int i = 0; i < LIBRARY_SLOTS; i++)
    if (slots->functions[i] == function) return slots->stand_ins[i];
  for (int i = 0; i < LIBRARY_SLOTS; i++) {
    void *held = slots->functions[i];
    if (!is_loaded(held) && atomic_compare_exchange_strong(&slots->functions[i], &held, function))
      return slots->stand_ins[i];
  }
  if (this_thread && api_table[api].kind == KIND_COMPILE)
    record_loss(this_thread->ring, "compiles", 1, "too many versions of one compiler library are loaded");
  return function;
}
