// Text for people. Names in a trace are arbitrary bytes, so they pass through here before they are shown.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

// The functions that return `char *` allocate it. They read NULL as empty text.

// Valid UTF-8, as JSON needs it: each byte that is not part of a character becomes U+FFFD.
char *text_valid_utf8(const char *text);
char *text_valid_utf8_bytes(const char *bytes, size_t length);  // a zero byte is replaced too

// One line that a terminal shows as it is: controls, invalid bytes and characters that reorder text are
// spelled out, as in \n, \x1b and \u202e.
char *text_for_terminal(const char *text);
void text_print(FILE *out, const char *text);     // prints the same
char *text_for_terminal_lines(const char *text);  // keeps newlines and tabs

// These two take valid UTF-8.
size_t text_width(const char *text);                 // in terminal columns
char *text_shorten(const char *text, size_t width);  // ends in "..." where it was cut

bool starts_with(const char *text, const char *prefix);
bool ends_with(const char *text, const char *suffix);

const char *path_name(const char *path);  // what follows the last slash

// Returned by value, to be used within one expression: printf("%s", human_seconds(time).text).
typedef struct {
  char text[32];
} ShortText;

ShortText human_seconds(double seconds);  // 850 ns, 3.2 us, 41 ms, 12.4 s, 3 min 20 s, 2 h 5 min
ShortText human_bytes(double bytes);      // 512 B, 4 KiB, 1.5 MiB
ShortText human_count(int64_t count);     // 12,345

typedef enum { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_RED, STYLE_GREEN, STYLE_YELLOW, STYLE_CYAN } Style;

bool stream_is_terminal(FILE *out);  // and not a dumb one
size_t stream_columns(FILE *out);    // 0 where it is no terminal
// The escape that switches to a style. It is empty in a pipe, in a file and under NO_COLOR.
const char *text_style(FILE *out, Style style);
