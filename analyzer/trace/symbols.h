// From an address in a binary to functions and lines. What it reads is kept for the life of the process,
// so that the ranks of a job share the work. Any thread may call it.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { MAX_INLINE_DEPTH = 48 };

typedef struct {
  const char *function;  // demangled; NULL where unknown
  const char *file;      // NULL without debug info
  uint32_t line;
} Symbol;

typedef struct {
  const char *path;
  const char *build_id;  // in hexadecimal; NULL where it had none
  double used_until;     // seconds since 1970, or 0: without a build id, a later file is another build
} BinaryIdentity;

// Writes the innermost inlined function first, and returns how many there are. It returns 0 where this
// machine does not have that very build.
size_t symbols_at(const BinaryIdentity *identity, uint64_t address, Symbol symbols[MAX_INLINE_DEPTH]);
