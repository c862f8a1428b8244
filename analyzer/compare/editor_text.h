#pragma once

#include <stddef.h>

// Turns a text file as any editor saved it into UTF-8 with "\n" line ends: UTF-16 and Windows-1252's
// letters are converted, byte order marks dropped, and other spaces, dashes and quotes made plain. Returns
// NULL for a file that is no text.
char *plain_text(const char *bytes, size_t size);
