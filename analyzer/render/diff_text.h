#pragma once

#include "analyzer/render/document.h"

// With `all`, every row of each table in place of the largest changes.
void write_diff(Document *document, const json_t *diff, bool all);
