#pragma once

#include <jansson.h>

#include "analyzer/render/document.h"

// Where a step's time goes, the slow steps, and the run's other loops.
void write_loops(Document *document, const json_t *report);
