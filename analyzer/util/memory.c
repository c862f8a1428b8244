#include "analyzer/util/memory.h"

#include <stdarg.h>
#include <stdio.h>

#include "analyzer/util/error.h"

static void *checked(void *block) {
  if (block) return block;
  fputs("cuwhy: out of memory\n", stderr);
  exit(EXIT_BAD_INPUT);
}

void *allocate(size_t count, size_t size) { return checked(calloc(count ? count : 1, size)); }

void *reallocate(void *block, size_t count, size_t size) {
  return checked(reallocarray(block, count ? count : 1, size));
}

char *format_text(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text = NULL;
  int length = vasprintf(&text, format, arguments);
  va_end(arguments);
  return checked(length < 0 ? NULL : text);
}
