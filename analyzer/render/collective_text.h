#pragma once

#include "analyzer/render/document.h"

// What the ranks' collectives cost; with `all`, for each operation and line too.
void write_collectives(Document *document, const json_t *report, bool all);
