#include "analyzer/compare/editor_text.h"

#include <stdint.h>
#include <string.h>

#include "analyzer/util/memory.h"
#include "analyzer/util/text.h"

// Not iconv: its converters are loaded at run time, and slim containers leave them out.
static char *put_utf8(char *out, uint32_t code) {
  int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  *out++ = (char)(more ? (0xff80 >> more) | code >> 6 * more : code);
  while (more--) *out++ = (char)(0x80 | (code >> 6 * more & 0x3f));
  return out;
}

static char *from_utf16(const unsigned char *bytes, size_t size, bool big_endian, char *out) {
  uint32_t high = 0;
  for (size_t i = 0; i + 1 < size; i += 2) {
    uint32_t unit = (uint32_t)bytes[i + !big_endian] << 8 | bytes[i + big_endian];
    bool is_high = (unit & 0xfc00) == 0xd800;
    if (!is_high) out = put_utf8(out, high ? 0x10000 + ((high & 0x3ff) << 10 | (unit & 0x3ff)) : unit);
    high = is_high ? unit : 0;
  }
  return out;
}

static bool is_utf8(const char *bytes, size_t size) {
  char *valid = text_valid_utf8_bytes(bytes, size);
  bool unchanged = strlen(valid) == size && !memcmp(valid, bytes, size);
  free(valid);
  return unchanged;
}

// Returns the end of what it wrote.
static char *decode(const char *bytes, size_t size, char *out) {
  const unsigned char *units = (const unsigned char *)bytes;
  if (size >= 2 && ((units[0] == 0xff && units[1] == 0xfe) || (units[0] && !units[1])))
    return from_utf16(units, size, false, out);
  if (size >= 2 && ((units[0] == 0xfe && units[1] == 0xff) || (!units[0] && units[1])))
    return from_utf16(units, size, true, out);
  if (is_utf8(bytes, size)) return mempcpy(out, bytes, size);
  for (size_t i = 0; i < size; i++) out = put_utf8(out, units[i]);
  return out;
}

static void simplify(char *text) {
  static const char *const plainer[][2] = {
      {"\r\n", "\n"},  {"\r", "\n"},    {"\t", " "},      {"\f", " "},     {"\x1a", ""},    {"\ufeff", ""},
      {"\u200b", ""},  {"\u00a0", " "}, {"\u202f", " "},  {"\u3000", " "}, {"\u2011", "-"}, {"\u2013", "-"},
      {"\u2018", "'"}, {"\u2019", "'"}, {"\u201c", "\""}, {"\u201d", "\""}};
  char *to = text;
  for (const char *from = text; *from;) {
    size_t i = 0;
    while (i < COUNT_OF(plainer) && !starts_with(from, plainer[i][0])) i++;
    if (i == COUNT_OF(plainer)) {
      *to++ = *from++;
    } else {
      from += strlen(plainer[i][0]);
      if (*plainer[i][1]) *to++ = *plainer[i][1];
    }
  }
  *to = '\0';
}

char *plain_text(const char *bytes, size_t size) {
  char *text = allocate(2 * size + 1, 1), *end = decode(bytes, size, text);
  if (text + strlen(text) != end) {
    free(text);
    return NULL;
  }
  simplify(text);
  return text;
}
