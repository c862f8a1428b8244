// The report's tables of where the GPU's time and memory go.
#pragma once

#include "analyzer/render/document.h"

void write_gpu_time(Document *document, const json_t *report);
void write_memory(Document *document, const json_t *report);
