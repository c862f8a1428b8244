#include "preload/stack/python_lines.h"

#include <stdbool.h>

enum { NO_LINE_STEP = -128, INSTRUCTION_BYTES = 2 };

// The first byte of an entry with columns: a start bit, four bits of form, and three of length.
enum { ENTRY_START = 0x80, FORM_SAME_LINE = 10, FORM_NO_COLUMNS = 13, FORM_LONG = 14 };

static int64_t step_by_start(const uint8_t *table, size_t size, int64_t offset) {
  int64_t step = 0;
  for (size_t i = 0; i + 1 < size && (offset -= table[i]) >= 0; i += 2) step += (int8_t)table[i + 1];
  return step;
}

static int64_t step_by_length(const uint8_t *table, size_t size, int64_t offset) {
  int64_t step = 0;
  for (size_t i = 0; i + 1 < size && offset >= 0; offset -= table[i], i += 2) {
    if ((int8_t)table[i + 1] != NO_LINE_STEP) step += (int8_t)table[i + 1];
  }
  return step;
}

// Six bits a byte, lowest first; the lowest bit of all is the sign.
static int64_t signed_number(const uint8_t *at, const uint8_t *end) {
  int64_t bits = 0;
  bool more = true;
  for (int shift = 0; more && at < end && shift < 36; shift += 6, at++) {
    bits |= (int64_t)(*at & 0x3f) << shift;
    more = *at & 0x40;
  }
  return bits & 1 ? -(bits >> 1) : bits >> 1;
}

static int64_t step_with_columns(const uint8_t *table, size_t size, int64_t offset) {
  int64_t step = 0;
  for (size_t i = 0; i < size && offset >= 0; i++) {
    if (!(table[i] & ENTRY_START)) continue;
    int form = table[i] >> 3 & 0xf;
    if (form == FORM_NO_COLUMNS || form == FORM_LONG) step += signed_number(table + i + 1, table + size);
    if (form > FORM_SAME_LINE && form < FORM_NO_COLUMNS) step += form - FORM_SAME_LINE;
    offset -= (int64_t)((table[i] & 7) + 1) * INSTRUCTION_BYTES;
  }
  return step;
}

int python_line(LineFormat format, const uint8_t *table, size_t size, int first_line, int64_t offset) {
  if (format == LINES_BY_START) return (int)(first_line + step_by_start(table, size, offset));
  if (format == LINES_BY_LENGTH) return (int)(first_line + step_by_length(table, size, offset));
  return (int)(first_line + step_with_columns(table, size, offset));
}
