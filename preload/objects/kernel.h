// The kernels that the program launches: their names, and the pointers in their parameters.
#pragma once

#include "preload/base/cuda_api.h"
#include "preload/base/thread.h"

typedef struct Kernel Kernel;

// The handle is a CUfunction or a CUkernel that the driver has accepted. NULL where memory has run out.
const Kernel *kernel_of(Thread *thread, void *handle);
uint32_t kernel_function_id(const Kernel *kernel);

// Fills the record's arguments from a launch's `kernelParams` or `extra`.
void kernel_read_arguments(const Kernel *kernel, void **parameters, void **extra, CallRecord *record);

// Notes where a handle came from. Its name serves on a driver that cannot be asked for it.
void kernel_note_lookup(void *handle, uint32_t module_id, const char *name);
void kernel_note_alias(void *handle, void *original);
uint32_t kernel_module_id(void *handle);

// After a module or context has gone, any handle may come to mean another kernel.
void kernels_doubt_handles(void);

// kernel_functions.id for a mangled name that CUPTI gave.
uint32_t kernel_function_by_name(Ring *ring, const char *name);
