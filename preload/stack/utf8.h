// Turns code points into UTF-8, whatever the program's locale.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Stops at the first character that may not fit, and returns the bytes written. `width` is the size of a
// code point: 1, 2 or 4.
size_t utf8_encode(const void *characters, size_t width, size_t count, char *text, size_t capacity);
