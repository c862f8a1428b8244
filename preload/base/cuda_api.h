// cuda.h with every version of each function under its exported name.
#pragma once

#define __CUDA_API_VERSION_INTERNAL  // NOLINT(bugprone-reserved-identifier): cuda.h asks for this name
#include <cuda.h>
