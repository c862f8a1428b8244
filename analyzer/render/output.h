// A file that a verb writes.
#pragma once

#include <stdio.h>

#include "analyzer/util/error.h"

// "-" is stdout. Refuses to replace a trace, which a swap of two arguments would otherwise destroy.
FILE *output_open(const char *path, Error *error);
bool output_close(FILE *out, const char *path, Error *error);
