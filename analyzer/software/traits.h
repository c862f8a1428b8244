// Looks frames, kernels and NVTX domains up in the table of known software.
#pragma once

#include <stddef.h>

#include "analyzer/software/cxx_name.h"
#include "analyzer/software/frame.h"

bool software_has_function(const Software *software, const Frame *frame, const CxxName *name);

Traits frame_traits(const Frame *frame);
Traits frames_traits(const Frame *frames, size_t count);  // of a stack whose origins are settled

const Remedy *frames_remedy(const Frame *frames, size_t count, Situation situation);  // NULL for none
const Software *toolkit_software(Toolkit toolkit);                                    // NULL for CUDA itself

KernelSign kernel_sign(const char *name);  // zeroes for a kernel of no known software
// "AllReduce", for a kernel with KERNEL_COLLECTIVE; NULL where only some ranks meet in it. Equal names have
// equal pointers.
const char *collective_operation(const char *kernel);
bool is_internal_nvtx_domain(const char *domain);

// One text for each toolkit. Where one is missing, PyTorch's serves for Triton and Inductor, else CUDA's.
typedef const char *const Advice[TOOLKIT_COUNT];
const char *advice_for(Advice advice, Toolkit toolkit);
