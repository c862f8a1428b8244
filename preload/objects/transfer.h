// The memory that a copy or memset touches, for calls and graph nodes alike.
#pragma once

#include "call_kind.h"
#include "preload/base/cuda_api.h"
#include "store/store.h"

typedef struct {
  uint64_t address;
  MemoryKind kind;  // MEMORY_UNKNOWN has the driver asked
  size_t pitch;
} Endpoint;

typedef struct {
  Endpoint destination;
  Endpoint source;  // all zeroes for a memset
  size_t row_bytes;
  size_t rows;
} Transfer;

Transfer transfer_2d(const CUDA_MEMCPY2D *copy);
Transfer transfer_3d(const CUDA_MEMCPY3D *copy);
Transfer transfer_3d_peer(const CUDA_MEMCPY3D_PEER *copy);

// Fills the record's addresses, bytes and memory kinds.
void transfer_describe(const Transfer *transfer, CallRecord *record);

// Whether a copy that has been described goes from one GPU's memory to another's.
bool transfer_is_between_devices(const CallRecord *copy);

// The id in `pitches` of a transfer whose rows have gaps between them, or else 0.
uint32_t transfer_pitches(Ring *ring, const Transfer *transfer);
