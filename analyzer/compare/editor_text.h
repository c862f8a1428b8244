#pragma once

#include <stddef.h>

#include "analyzer/util/error.h"

// Turns a text file as any editor saved it into UTF-8 with "\n" line ends: UTF-16 and Windows-1252
// are converted, byte order marks dropped, and other spaces, dashes and quotes made plain. Returns
// NULL for a file that is no text, or that this system cannot convert. `name` is for the message.
char *plain_text(const char *name, const char *bytes, size_t size, Error *error);
