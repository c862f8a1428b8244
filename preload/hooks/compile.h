// What the hooks on NVRTC and the two linkers share.
#pragma once

#include "preload/recorder/call.h"

// A program or link that is being put together. Its strings are its own.
typedef struct {
  char *name;
  char *source;
  char *options;
  uint64_t source_hash;
  uint64_t skeleton_hash;
  uint64_t inputs_hash;
  uint32_t input_count;
} Unit;

// Creates an empty one where the handle is new. NULL where memory has run out.
Unit *unit_of(const void *handle);
void unit_clear(Unit *unit);
void unit_set_options(Unit *unit, int count, const char *const *list);

typedef struct {
  const char *name;
  const void *function;  // any of its library's
  char version[32];
} Compiler;

// Like call_enter. A process that only compiles has no collector to open and close its windows.
bool compile_enter(Call *call, Api api);

// Writes the call's row of compile_log, and its source, unless it began in a pause. Frees `log`.
void compile_record(const Call *call, const Compiler *compiler, const Unit *unit, char *log);

// Reads a log through a library's pair of functions for its size and its text. NULL where there is none.
char *compile_read_log(void *handle, const void *function, const char *size_symbol, const char *text_symbol);

// Asks the library's function for its major and minor version.
Compiler compiler_describe(const char *name, const void *function, const char *version_symbol);
