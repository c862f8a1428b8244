// Decodes the tables in which CPython maps bytecode to source lines.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef enum {
  LINES_BY_START,     // 3.9: pairs that say where the next line starts
  LINES_BY_LENGTH,    // 3.10: pairs that say how long each line is
  LINES_WITH_COLUMNS  // 3.11 and later: entries of varying size
} LineFormat;

// The line of the instruction at a byte offset; for one that has no line, the last line before it.
int python_line(LineFormat format, const uint8_t *table, size_t size, int first_line, int64_t offset);
