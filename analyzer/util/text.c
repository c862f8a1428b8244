#include "analyzer/util/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "analyzer/util/memory.h"

// Returns the length of the character at `text`, or 0 where the bytes there are none.
static size_t decode(const char *text, size_t available, uint32_t *point) {
  static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
  const unsigned char *bytes = (const unsigned char *)text;
  *point = bytes[0];
  if (bytes[0] < 0x80) return 1;
  size_t length = 0;
  while (bytes[0] & (0x80 >> length)) length++;
  if (length < 2 || length > 4 || length > available) return 0;
  uint32_t value = bytes[0] & (0x7FU >> length);
  for (size_t i = 1; i < length; i++) {
    if ((bytes[i] & 0xC0) != 0x80) return 0;
    value = value << 6 | (bytes[i] & 0x3F);
  }
  if (value < smallest[length] || value > 0x10FFFF || (value >= 0xD800 && value <= 0xDFFF)) return 0;
  *point = value;
  return length;
}

char *text_valid_utf8_bytes(const char *bytes, size_t length) {
  char *result = allocate(length + 1, 3);
  char *end = result;
  for (size_t at = 0; at < length;) {
    uint32_t point = 0;
    size_t size = decode(bytes + at, length - at, &point);
    end = size && point ? mempcpy(end, bytes + at, size) : stpcpy(end, "\xEF\xBF\xBD");
    at += size ? size : 1;
  }
  return result;
}

char *text_valid_utf8(const char *text) { return text_valid_utf8_bytes(text, text ? strlen(text) : 0); }

static bool steers_terminal(uint32_t point) {
  return point < 0x20 || (point >= 0x7F && point <= 0x9F) || (point >= 0x2028 && point <= 0x202E) ||
         (point >= 0x2066 && point <= 0x2069);
}

static char *spell_out(char *end, uint32_t point, size_t size) {
  if (point == '\n') return stpcpy(end, "\\n");
  if (point == '\t') return stpcpy(end, "\\t");
  return end + snprintf(end, sizeof "\\u0000", size > 1 ? "\\u%04x" : "\\x%02x", (uint16_t)point);
}

static char *escape(const char *text, bool keep_lines) {
  size_t length = text ? strlen(text) : 0;
  char *result = allocate(length + 2, 4);
  char *end = result;
  for (size_t at = 0; at < length;) {
    uint32_t point = 0;
    size_t size = decode(text + at, length - at, &point);
    bool kept = !steers_terminal(point) || (keep_lines && (point == '\n' || point == '\t'));
    end = size && kept ? mempcpy(end, text + at, size) : spell_out(end, point, size);
    at += size ? size : 1;
  }
  return result;
}

char *text_for_terminal(const char *text) { return escape(text, false); }

char *text_for_terminal_lines(const char *text) { return escape(text, true); }

void text_print(FILE *out, const char *text) {
  char *safe = text_for_terminal(text);
  fputs(safe, out);
  free(safe);
}

// wcwidth needs a UTF-8 locale, which containers often lack.
static size_t character_width(uint32_t point) {
  static const uint32_t wide[][2] = {{0x1100, 0x115F},  {0x2E80, 0xA4CF}, {0xAC00, 0xD7A3},
                                     {0xF900, 0xFAFF},  {0xFF00, 0xFF60}, {0x1F300, 0x1FAFF},
                                     {0x20000, 0x3FFFD}};
  if (point < 0x300) return 1;
  if (point <= 0x36F) return 0;
  for (size_t i = 0; i < COUNT_OF(wide); i++)
    if (point >= wide[i][0] && point <= wide[i][1]) return 2;
  return 1;
}

// Returns how many bytes fit in `limit` columns, and sets `width` to the columns that they take.
static size_t fit(const char *text, size_t limit, size_t *width) {
  size_t length = strlen(text);
  size_t at = 0;
  for (*width = 0; at < length;) {
    uint32_t point = 0;
    size_t size = decode(text + at, length - at, &point);
    if (*width + character_width(point) > limit) break;
    *width += character_width(point);
    at += size ? size : 1;
  }
  return at;
}

size_t text_width(const char *text) {
  size_t width = 0;
  fit(text ? text : "", SIZE_MAX, &width);
  return width;
}

char *text_shorten(const char *text, size_t width) {
  if (text_width(text) <= width) return format_text("%s", text ? text : "");
  size_t used = 0;
  return format_text("%.*s...", (int)fit(text, width > 3 ? width - 3 : 0, &used), text);
}

bool starts_with(const char *text, const char *prefix) { return !strncmp(text, prefix, strlen(prefix)); }

bool ends_with(const char *text, const char *suffix) {
  size_t length = strlen(text);
  return length >= strlen(suffix) && !strcmp(text + length - strlen(suffix), suffix);
}

const char *path_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

static ShortText with_unit(double value, int decimals, const char *unit) {
  ShortText result;
  snprintf(result.text, sizeof result.text, fabs(value) < 1e15 ? "%.*f %s" : "%.*e %s", decimals, value,
           unit);
  return result;
}

ShortText human_seconds(double seconds) {
  double size = fabs(seconds);
  if (size == 0) return with_unit(0, 0, "s");
  if (size < 999.5e-9) return with_unit(seconds * 1e9, 0, "ns");
  if (size < 999.5e-6) return with_unit(seconds * 1e6, size < 9.95e-6, "us");
  if (size < 999.5e-3) return with_unit(seconds * 1e3, size < 9.95e-3, "ms");
  if (!(seconds >= 120 && seconds < 1e9)) return with_unit(seconds, 1, "s");
  ShortText result;
  int whole = (int)lround(seconds);
  if (whole < 3600)
    snprintf(result.text, sizeof result.text, "%d min %d s", whole / 60, whole % 60);
  else
    snprintf(result.text, sizeof result.text, "%d h %d min", whole / 3600, whole / 60 % 60);
  return result;
}

ShortText human_bytes(double bytes) {
  static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
  size_t unit = 0;
  for (; fabs(bytes) >= 1023.5 && unit + 1 < COUNT_OF(units); unit++) bytes /= 1024;
  bool has_tenths = unit && fabs(bytes) < 100 && lround(bytes * 10) % 10;
  return with_unit(bytes, has_tenths, units[unit]);
}

ShortText human_count(int64_t count) {
  char digits[24];
  int length = snprintf(digits, sizeof digits, "%" PRId64, count);
  ShortText result = {0};
  char *end = result.text;
  for (int i = 0; i < length; i++) {
    if (i > (count < 0) && (length - i) % 3 == 0) *end++ = ',';
    *end++ = digits[i];
  }
  return result;
}

bool stream_is_terminal(FILE *out) {
  const char *terminal = getenv("TERM");
  return isatty(fileno(out)) && !(terminal && !strcmp(terminal, "dumb"));
}

size_t stream_columns(FILE *out) {
  struct winsize size;
  return ioctl(fileno(out), TIOCGWINSZ, &size) ? 0 : size.ws_col;
}

const char *text_style(FILE *out, Style style) {
  static const char *const escapes[] = {
      [STYLE_PLAIN] = "\033[0m", [STYLE_BOLD] = "\033[1m",   [STYLE_DIM] = "\033[2m",
      [STYLE_RED] = "\033[31m",  [STYLE_GREEN] = "\033[32m", [STYLE_YELLOW] = "\033[33m",
      [STYLE_CYAN] = "\033[36m",
  };
  const char *refused = getenv("NO_COLOR");
  return (refused && *refused) || !stream_is_terminal(out) ? "" : escapes[style];
}
