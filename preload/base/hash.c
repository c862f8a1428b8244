#include "preload/base/hash.h"

#include <stdbool.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t hash_bytes(const void *bytes, size_t length, uint64_t seed) {
  return XXH3_64bits_withSeed(bytes, length, seed);
}

uint64_t hash_text(const char *text, uint64_t seed) {
  return hash_bytes(text ? text : "", text ? strlen(text) : 0, seed);
}

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

static bool continues_number(char previous, char c) {
  if (c == '-' || c == '+') return (previous | ' ') == 'e' || (previous | ' ') == 'p';
  return is_digit(c) || (c && strchr(".abcdefABCDEFxXpPuUlL", c));
}

// Returns where the number or comment that starts at `at` ends, or `at` where there is none.
static size_t skip_variable_part(const char *text, size_t at, size_t length) {
  size_t end = at + 1;
  bool has_next = end < length;
  if (is_digit(text[at]) || (text[at] == '-' && has_next && is_digit(text[end]))) {
    while (end < length && continues_number(text[end - 1], text[end])) end++;
    return end;
  }
  if (text[at] != '/' || !has_next || text[end] != '/') return at;
  while (end < length && text[end] != '\n') end++;
  return end;
}

uint64_t hash_skeleton(const char *text, size_t length) {
  uint64_t hash = 0;
  size_t kept_from = 0;
  for (size_t at = 0; at < length;) {
    size_t end = skip_variable_part(text, at, length);
    if (end == at) {
      at++;
      continue;
    }
    hash = hash_bytes(text + kept_from, at - kept_from, hash);
    kept_from = at = end;
  }
  return hash_bytes(text + kept_from, length - kept_from, hash);
}
