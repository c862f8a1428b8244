#include "preload/stack/utf8.h"

enum { MAX_CHARACTER_BYTES = 4, LAST_CHARACTER = 0x10ffff, REPLACEMENT_CHARACTER = 0xfffd };

// Python keeps each byte of a file name that is no valid UTF-8 as one of these.
enum { FIRST_ESCAPED_BYTE = 0xdc80, LAST_ESCAPED_BYTE = 0xdcff };

static size_t encode(uint32_t character, char *text) {
  if (character < 0x80 || (character >= FIRST_ESCAPED_BYTE && character <= LAST_ESCAPED_BYTE)) {
    text[0] = (char)character;
    return 1;
  }
  if (character > LAST_CHARACTER) character = REPLACEMENT_CHARACTER;
  size_t length = 2 + (character >= 0x800) + (character >= 0x10000);
  for (size_t i = length - 1; i > 0; i--, character >>= 6) text[i] = (char)(0x80 | (character & 0x3f));
  text[0] = (char)(0xff00 >> length | character);
  return length;
}

static uint32_t character_at(const void *characters, size_t width, size_t index) {
  if (width == 1) return ((const uint8_t *)characters)[index];
  if (width == 2) return ((const uint16_t *)characters)[index];
  return ((const uint32_t *)characters)[index];
}

size_t utf8_encode(const void *characters, size_t width, size_t count, char *text, size_t capacity) {
  size_t length = 0;
  for (size_t i = 0; i < count && length + MAX_CHARACTER_BYTES <= capacity; i++) {
    length += encode(character_at(characters, width, i), text + length);
  }
  return length;
}
