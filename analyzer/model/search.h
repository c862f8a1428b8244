#pragma once

#include <stddef.h>

// Binary search. Sets `found` to the first position below `count` at which `is_before`, an expression of
// the position `at`, is false; or to `count`.
#define FIRST_NOT(found, count, is_before)        \
  do {                                            \
    size_t low_ = 0;                              \
    for (size_t high_ = (count); low_ < high_;) { \
      size_t at = low_ + (high_ - low_) / 2;      \
      if (is_before)                              \
        low_ = at + 1;                            \
      else                                        \
        high_ = at;                               \
    }                                             \
    (found) = low_;                               \
  } while (0)
