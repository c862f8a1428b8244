// Works out what a kernel does with the pointers in its arguments: from its signature, from its library's
// conventions, and from how it was launched before.
#pragma once

#include "analyzer/rules/missing_sync/live_memory.h"
#include "analyzer/rules/support/traits.h"
#include "record.h"

typedef struct Kernels Kernels;

typedef struct {
  uint32_t function;  // kernel_functions.id
  uint32_t stack;
  bool is_cut;  // it has more pointers than these
  size_t word_count;
  uint64_t words[MAX_ARGUMENT_WORDS];
} Arguments;

Kernels *kernels_create(TraitCache *traits, LiveMemory *memory);
void kernels_destroy(Kernels *kernels);

// Whether it polls a volatile flag, and so may wait for other streams by itself.
bool kernel_polls(Kernels *kernels, const Arguments *arguments);
void kernel_add_accesses(Kernels *kernels, const Arguments *arguments, Accesses *accesses);
void kernels_note_memset(Kernels *kernels, uint64_t address);
// Says that memory was touched unseen, so the first use that is seen need not be a write.
void kernels_lose_track(Kernels *kernels);
