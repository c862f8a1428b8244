// Allocation that cannot fail: out of memory, the analyzer says so and exits.
#pragma once

#include <stddef.h>
#include <stdlib.h>

void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));  // zeroed
void *reallocate(void *block, size_t count, size_t size) __attribute__((returns_nonnull));
char *format_text(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

// A growable array. All zeroes is an empty one; free `items` when done.
#define ARRAY(type)  \
  struct {           \
    type *items;     \
    size_t count;    \
    size_t capacity; \
  }

#define ARRAY_PUSH(array, ...)                                                             \
  do {                                                                                     \
    if ((array).count == (array).capacity) {                                               \
      (array).capacity += (array).capacity / 2 + 8;                                        \
      (array).items = reallocate((array).items, (array).capacity, sizeof(*(array).items)); \
    }                                                                                      \
    (array).items[(array).count] = (__VA_ARGS__);                                          \
    (array).count++;                                                                       \
  } while (0)

#define ARRAY_SORT(array, compare)                                                               \
  do {                                                                                           \
    if ((array).count > 1) qsort((array).items, (array).count, sizeof(*(array).items), compare); \
  } while (0)

// Just past its last item. C does not allow adding even 0 to the null pointer of an empty one.
#define ARRAY_END(array) ((array).count ? (array).items + (array).count : (array).items)

#define COUNT_OF(fixed_array) (sizeof(fixed_array) / sizeof((fixed_array)[0]))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
