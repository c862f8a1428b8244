#include "preload/stack/python_string.h"

#include "preload/stack/utf8.h"

Value python_string(const PythonLayout *layout, const void *string, char buffer[MAX_PYTHON_STRING_BYTES]) {
  const char *object = string;
  size_t length = *(const size_t *)(object + layout->header_bytes + STRING_LENGTH);
  uint32_t state =
      *(const uint32_t *)(object + layout->header_bytes + STRING_STATE) >> layout->string.kind_shift;
  if ((state & STATE_COMPACT) && (state & STATE_ASCII)) {
    return value_bytes(VALUE_TEXT, object + layout->string.ascii_data, length);
  }
  const void *data = object + layout->string.other_data;
  if (!(state & STATE_COMPACT)) data = *(const void *const *)data;
  if (!data) return value_text("");
  size_t bytes = utf8_encode(data, state & STATE_WIDTH, length, buffer, MAX_PYTHON_STRING_BYTES);
  return value_bytes(VALUE_TEXT, buffer, bytes);
}
