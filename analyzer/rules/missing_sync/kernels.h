// Works out what a kernel does with the pointers in its arguments: from its signature, from its library's
// conventions, and from how it was launched before.
#pragma once

#include "analyzer/model/model.h"
#include "analyzer/model/operands.h"
#include "analyzer/rules/missing_sync/live_memory.h"

typedef struct Kernels Kernels;

Kernels *kernels_create(const Model *model, LiveMemory *memory);
void kernels_destroy(Kernels *kernels);

// Whether it polls a volatile flag, and so may wait for other streams by itself.
bool kernel_polls(Kernels *kernels, const KernelArguments *arguments);
void kernel_add_accesses(Kernels *kernels, const KernelArguments *arguments, Accesses *accesses);
void kernels_note_memset(Kernels *kernels, uint64_t address);
// Says that memory was touched unseen, so the first use that is seen need not be a write.
void kernels_lose_track(Kernels *kernels);
