// What the trace says about loaded modules, and about the driver's JIT.
#pragma once

#include "analyzer/model/model.h"

typedef struct {
  bool is_ptx, is_cubin;
  bool lacks_binary;  // a fatbin with PTX, but no machine code that the driver will use
  uint64_t hash;
  uint64_t kernel_name, kernel_skeleton;  // hashes of one of its kernels' names, with and without numbers
} Image;

typedef struct {
  ARRAY(Image) images;
  Map index_by_id;

  Map jit_calls;   // calls in which the driver compiled, by CUPTI's records
  Map cache_hits;  // calls that found their code in the driver's cache
  bool any_needs_jit;
} Images;

bool driver_cache_is_off(const Model *model);
// The variable that makes the driver pass over machine code, or NULL.
const char *driver_jit_forced_by(const Model *model);

Images images_load(const Model *model);
void images_free(Images *images);

const Image *images_find(const Images *images, uint32_t id);  // zeroes where unknown
// The id of the image that a load, a lookup or a launch is about; 0 where unknown.
uint32_t images_id_of_call(const Images *images, const Model *model, uint32_t call);
