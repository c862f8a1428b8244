// Keys for maps, made of several values.
#pragma once

#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static inline uint64_t hash_mix(uint64_t hash, uint64_t value) {
  const uint64_t both[] = {hash, value};
  return XXH3_64bits(both, sizeof both);
}

static inline uint64_t hash_text(const char *text) { return text ? XXH3_64bits(text, strlen(text)) : 0; }

static inline uint64_t hash_text_without_numbers(const char *text) {
  uint64_t hash = 1;
  for (; *text; text++)
    if (!isdigit((unsigned char)*text)) hash = hash_mix(hash, (unsigned char)*text);
  return hash;
}
