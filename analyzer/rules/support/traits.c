#include "analyzer/rules/support/traits.h"

#include <string.h>

#include "analyzer/util/text.h"

enum { MAX_FRAMES = 512 };

// Each matches a part of a library frame's function, file or binary.
static const struct {
  const char *part;
  Toolkit toolkit;
  unsigned flags;
} SIGNS[] = {
    {"thrust::", TOOLKIT_THRUST, 0},
    {"/torch/", TOOLKIT_PYTORCH, 0},
    {"libtorch", TOOLKIT_PYTORCH, 0},
    {"libc10", TOOLKIT_PYTORCH, 0},
    {"/cupy", TOOLKIT_CUPY, 0},
    {"/jax", TOOLKIT_JAX, 0},
    {"/warp/", TOOLKIT_WARP, 0},
    {"/numba", TOOLKIT_NUMBA, 0},
    {"/triton/", TOOLKIT_TRITON, 0},
    {"/torch/_inductor/", TOOLKIT_INDUCTOR, 0},
    {"empty_cache", 0, TRAIT_EMPTIES_CACHE},
    {"emptyCache", 0, TRAIT_EMPTIES_CACHE},
    {"release_cached_blocks", 0, TRAIT_EMPTIES_CACHE},
    {"free_all_blocks", 0, TRAIT_EMPTIES_CACHE},
    {"_bench", 0, TRAIT_TUNING},
    {"autotune_", 0, TRAIT_TUNING},
    {"Autotun", 0, TRAIT_TUNING},
    {"try_plans", 0, TRAIT_TUNING},
    {"<frozen importlib", 0, TRAIT_IMPORTING},
    {"backend_compile", 0, TRAIT_COMPILING},
    {"/torch/_dynamo/convert_frame", 0, TRAIT_COMPILING},
    {"/torch/cuda/graphs.py", 0, TRAIT_GRAPH_CAPTURE},
};

static const HandleLibrary HANDLE_LIBRARIES[] = {
    {"cublas", "cuBLAS", "handle"},     {"cufft", "cuFFT", "plan"},     {"cusolver", "cuSOLVER", "handle"},
    {"cusparse", "cuSPARSE", "handle"}, {"cudnn", "cuDNN", "handle"},   {"curand", "cuRAND", "generator"},
    {"cutensor", "cuTENSOR", "handle"}, {"nvjpeg", "nvJPEG", "handle"}, {"cudss", "cuDSS", "handle"},
    {"nccl", "NCCL", "communicator"},
};

static const char *const LIFETIME_VERBS[] = {"Create", "Destroy", "Plan", "CommInit"};

static bool has(const char *text, const char *part) { return text && strstr(text, part); }

static void read_handle_library(const Frame *frame, Traits *traits) {
  const char *binary = frame->binary ? path_name(frame->binary) : "";
  for (size_t i = 0; i < COUNT_OF(HANDLE_LIBRARIES); i++) {
    const char *prefix = HANDLE_LIBRARIES[i].prefix;
    bool named = frame->function && starts_with(frame->function, prefix) && !has(frame->function, "::");
    if (!named && !(starts_with(binary, "lib") && starts_with(binary + strlen("lib"), prefix))) continue;
    traits->library = &HANDLE_LIBRARIES[i];
    for (size_t verb = 0; named && verb < COUNT_OF(LIFETIME_VERBS); verb++)
      if (has(frame->function, LIFETIME_VERBS[verb])) traits->flags |= TRAIT_HANDLE_LIFETIME;
  }
}

// The folders above an installed package are the user's, and may have any name.
static const char *package_path(const char *path) {
  const char *packages = path ? strstr(path, "-packages/") : NULL;
  return packages ? packages : path;
}

static void read_frame(const Frame *frame, Traits *traits) {
  if (frame->python) traits->flags |= TRAIT_PYTHON;
  // A library that is linked statically has the user's binary, but none of the user's source files.
  if (frame->origin == ORIGIN_USER && frame->file) return;
  if (!frame->python) read_handle_library(frame, traits);
  if (frame->origin == ORIGIN_USER) return;
  if (frame->origin == ORIGIN_LIBRARY) traits->flags |= TRAIT_THROUGH_LIBRARY;
  if (frame->origin == ORIGIN_CUDA && !has(frame->binary, "libcuda.so")) traits->flags |= TRAIT_RUNTIME;
  const char *file = package_path(frame->file), *binary = package_path(frame->binary);
  for (size_t i = 0; i < COUNT_OF(SIGNS); i++) {
    const char *part = SIGNS[i].part;
    if (!has(frame->function, part) && !has(file, part) && !has(binary, part)) continue;
    if (SIGNS[i].toolkit > traits->toolkit) traits->toolkit = SIGNS[i].toolkit;
    traits->flags |= SIGNS[i].flags;
  }
}

Traits stack_traits(TraitCache *cache, uint32_t stack) {
  int64_t *index = map_slot(&cache->index_by_stack, stack);
  if (!*index) {
    Frame frames[MAX_FRAMES];
    size_t count = trace_stack(cache->model->trace, stack, frames, MAX_FRAMES);
    Traits traits = {0};
    for (size_t i = 0; i < count; i++) read_frame(&frames[i], &traits);
    ARRAY_PUSH(cache->known, traits);
    *index = (int64_t)cache->known.count;
  }
  return cache->known.items[*index - 1];
}

Traits call_traits(TraitCache *cache, uint32_t call) {
  return stack_traits(cache, cache->model->calls.items[call].stack);
}

void trait_cache_free(TraitCache *cache) {
  map_free(&cache->index_by_stack);
  free(cache->known.items);
}

const char *advice_for(Advice advice, Toolkit toolkit) {
  if ((toolkit == TOOLKIT_INDUCTOR || toolkit == TOOLKIT_TRITON) && !advice[toolkit])
    toolkit = TOOLKIT_PYTORCH;
  return advice[toolkit] ? advice[toolkit] : advice[TOOLKIT_CUDA];
}
