// What a stack says about the software that a call went through, so that advice can be in its terms.
#pragma once

#include "analyzer/model/model.h"

// A later one wins where a stack has several, as Triton's has when PyTorch calls it.
typedef enum {
  TOOLKIT_CUDA,
  TOOLKIT_THRUST,
  TOOLKIT_PYTORCH,
  TOOLKIT_CUPY,
  TOOLKIT_JAX,
  TOOLKIT_WARP,
  TOOLKIT_NUMBA,
  TOOLKIT_TRITON,
  TOOLKIT_INDUCTOR,
  TOOLKIT_COUNT,
} Toolkit;

// A library that is used through a handle or plan.
typedef struct {
  const char *prefix;  // of its functions
  const char *name;
  const char *handle;  // what it calls one
} HandleLibrary;

enum {
  TRAIT_THROUGH_LIBRARY = 1 << 0,  // the user's code did not make the call itself
  TRAIT_HANDLE_LIFETIME = 1 << 1,  // a handle or plan is being made or destroyed
  TRAIT_EMPTIES_CACHE = 1 << 2,
  TRAIT_TUNING = 1 << 3,  // an autotuner is trying its candidates
  TRAIT_IMPORTING = 1 << 4,
  TRAIT_COMPILING = 1 << 5,      // inside a compiler that makes CUDA calls of its own
  TRAIT_GRAPH_CAPTURE = 1 << 6,  // a framework is entering or leaving a capture
  TRAIT_RUNTIME = 1 << 7,        // the CUDA runtime made the call
  TRAIT_PYTHON = 1 << 8,
};

typedef struct {
  Toolkit toolkit;
  const HandleLibrary *library;  // NULL for none
  unsigned flags;                // TRAIT_*
} Traits;

// Start with {.model = model}.
typedef struct {
  const Model *model;
  Map index_by_stack;
  ARRAY(Traits) known;
} TraitCache;

Traits stack_traits(TraitCache *cache, uint32_t stack);
Traits call_traits(TraitCache *cache, uint32_t call);
void trait_cache_free(TraitCache *cache);

// One text for each toolkit. Where one is missing, PyTorch's serves for Triton and Inductor, else CUDA's.
typedef const char *const Advice[TOOLKIT_COUNT];
const char *advice_for(Advice advice, Toolkit toolkit);
