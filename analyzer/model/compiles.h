// What a call of NVRTC or a linker was given. It is read when asked for.
#pragma once

#include "analyzer/model/model.h"

// Texts are never NULL, and hold until the next look-up.
typedef struct {
  bool is_known, is_nvrtc, is_driver;
  bool missed_header;  // its log says that a header could not be opened
  uint64_t source_hash, skeleton_hash, inputs_hash;
  const char *version, *path, *name, *options, *log;
} Compile;

Compile call_compile(const Model *model, uint32_t call);
char *compile_source(const Model *model, uint32_t call);  // the caller frees it; empty where not kept
