#pragma once

#include <jansson.h>

// The lines around a location, as {first_line, lines, changed}, or NULL. The path comes from a trace, which
// anyone may have written, so only regular files that are named as source code are read, and only so much.
// `changed` is true where the file was modified after `recorded_unix_s`.
json_t *source_excerpt(const json_t *location, double recorded_unix_s);
