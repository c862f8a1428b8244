// Cutting and demangling the text of rows.
#pragma once

#include <stddef.h>

#include "record.h"

enum { CUT_MARK_BYTES = sizeof CUT_MARK - 1 };

// How much of a text longer than `limit` to keep, so that CUT_MARK fits and no UTF-8 character is split.
size_t text_kept_bytes(const char *text, size_t limit);

typedef struct {
  char bytes[MAX_NAME_BYTES + 1];
  size_t length;
} DemangledName;

// Returns a text value that points into `name`, or the same bytes where they are no C++ name.
Value text_demangle(Value mangled, DemangledName *name);
