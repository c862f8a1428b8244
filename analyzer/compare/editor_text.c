#include "analyzer/compare/editor_text.h"

#include <iconv.h>
#include <string.h>

#include "analyzer/util/memory.h"
#include "analyzer/util/text.h"

enum { MAX_GROWTH = 3 };  // bytes of UTF-8 for one byte of a file

static bool is_utf8(const char *bytes, size_t size) {
  char *valid = text_valid_utf8_bytes(bytes, size);
  bool unchanged = strlen(valid) == size && !memcmp(valid, bytes, size);
  free(valid);
  return unchanged;
}

// A file in UTF-16 begins with a byte order mark or with an ASCII character, half of which is zero.
static const char *encoding_of(const char *bytes, size_t size) {
  if (size >= 2 && (!memcmp(bytes, "\xff\xfe", 2) || (bytes[0] && !bytes[1]))) return "UTF-16LE";
  if (size >= 2 && (!memcmp(bytes, "\xfe\xff", 2) || (!bytes[0] && bytes[1]))) return "UTF-16BE";
  return is_utf8(bytes, size) ? NULL : "WINDOWS-1252";
}

// Returns the end of what it wrote, or NULL. `out` has room for MAX_GROWTH times the size.
static char *convert(const char *encoding, const char *bytes, size_t size, char *out) {
  iconv_t converter = iconv_open("UTF-8//IGNORE", encoding);
  if ((intptr_t)converter == -1) return NULL;
  size_t room = MAX_GROWTH * size;
  // It may pause after bytes that it has ignored.
  for (size_t before = 0; size != before;) {
    before = size;
    iconv(converter, (char **)&bytes, &size, &out, &room);
  }
  iconv_close(converter);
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

char *plain_text(const char *name, const char *bytes, size_t size, Error *error) {
  const char *encoding = encoding_of(bytes, size);
  char *text = allocate(size + 1, MAX_GROWTH);
  char *end = encoding ? convert(encoding, bytes, size, text) : mempcpy(text, bytes, size);
  if (end == text + strlen(text)) {
    simplify(text);
    return text;
  }
  if (end)
    fail(error, "%s is not a text file", name);
  else
    fail(error, "%s is in %s, and this system lacks glibc's gconv module for that; save it as UTF-8", name,
         encoding);
  free(text);
  return NULL;
}
