#include "analyzer/util/words.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "analyzer/util/memory.h"

Words words(const char *format, ...) {
  Words result;
  va_list values;
  va_start(values, format);
  vsnprintf(result.text, sizeof result.text, format, values);
  va_end(values);
  return result;
}

Words percent_words(double part, double whole) {
  double percent = whole > 0 ? 100 * part / whole : 0;
  return percent > 0 && percent < 1 ? words("<1%%") : words("%.0f%%", percent);
}

char *shell_word(const char *text) {
  static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:,@%";
  if (*text && !text[strspn(text, plain)]) return format_text("%s", text);
  char *quoted = allocate(4 * strlen(text) + 3, 1), *end = stpcpy(quoted, "'");
  for (; *text; text++) end = stpcpy(end, *text == '\'' ? "'\\''" : (char[]){*text, '\0'});
  *end = '\'';
  return quoted;
}
