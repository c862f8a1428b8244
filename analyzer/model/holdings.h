// The device memory that the process has from the driver, and who asked for it.
#pragma once

#include "analyzer/model/model.h"

typedef struct {
  uint64_t bytes;
  uint32_t obtained, released;  // calls; the latter 0 where it is kept to the end
  uint32_t device;
} Holding;

typedef ARRAY(Holding) Holdings;

Holdings holdings_load(const Model *model);  // in the order in which they were obtained

// All that one line holds.
typedef struct {
  uint32_t call;  // that obtained its largest block
  uint64_t bytes, blocks, largest;
} Holder;

typedef ARRAY(Holder) Holders;

// The lines that hold memory on the device once `call` has returned, of what was obtained from `since` on.
// The largest come first.
Holders holders_at(const Model *model, const Holdings *holdings, uint32_t device, uint32_t since,
                   uint32_t call);
uint64_t holders_bytes(const Holders *holders);

typedef struct {
  uint32_t call, device;
  uint64_t bytes;
} Peak;

Peak holdings_peak(const Model *model, const Holdings *holdings);  // on the device where it is highest

// Whether a framework asked for it, to cut it into arrays that the driver does not see.
static inline bool call_grows_pool(const Model *model, uint32_t call) {
  Toolkit toolkit = call_traits(model, call).toolkit;
  return toolkit >= TOOLKIT_PYTORCH && toolkit != TOOLKIT_WARP && toolkit != TOOLKIT_NUMBA;
}
