// The contexts that the program uses, and their devices.
#pragma once

#include <stdatomic.h>

#include "preload/cuda_api.h"
#include "store/store.h"

typedef struct {
  atomic_uint id;  // 0 once it has ended
  uint32_t legacy_stream_id;
  CUcontext handle;
  CUdevice device;
  atomic_int open_captures;
  struct TimerPool *_Atomic timers;  // belongs to gpu/events.c
} Context;

// These describe a context that is new. They return NULL where there is none.
Context *context_of(Ring *ring, CUcontext handle);
Context *context_current(Ring *ring);

// Whether the process can see more than one GPU.
bool devices_are_several(void);

// NULL unless it is known and alive.
Context *context_find(CUcontext handle);
