#pragma once

#include <stddef.h>
#include <stdint.h>

uint64_t hash_bytes(const void *bytes, size_t length, uint64_t seed);
uint64_t hash_text(const char *text, uint64_t seed);  // NULL counts as empty

// Equal for sources that differ only in their numbers and line comments.
uint64_t hash_skeleton(const char *text, size_t length);
