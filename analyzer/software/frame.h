// One frame of a stack, and what is known about the software that it belongs to.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "analyzer/software/known.h"

typedef enum {
  ORIGIN_USER,     // the user's own code
  ORIGIN_LIBRARY,  // an installed package, or one of CUDA's libraries and headers: cuBLAS, Thrust
  ORIGIN_CUDA,     // the driver, the runtime and nvcc's launch stubs
  ORIGIN_SYSTEM,   // libc, libstdc++, system headers, the interpreter and its standard library
} Origin;

// What a frame, or a whole stack, says about the software that a call went through.
typedef struct {
  const Software *library;  // one that is used through a handle or plan; NULL for none
  Toolkit toolkit;
  unsigned flags;  // TRAIT_*
} Traits;

// Strings belong to the trace.
typedef struct {
  const char *function;  // demangled; NULL where unknown
  const char *file;      // NULL without debug info
  const char *binary;    // NULL for Python
  uint64_t address;      // within the binary
  uint32_t line;         // 0 where unknown
  Origin origin;
  bool python;
  Traits traits;  // by its names, which say nothing where the origin is the user
} Frame;
