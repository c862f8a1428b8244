// The report's tables of where the GPU's time and memory go.
#pragma once

#include "analyzer/render/document.h"

void write_gpu_time(Document *document, const json_t *report);
void write_memory(Document *document, const json_t *report, bool all);

json_t *memory_holders(const json_t *memory);  // the tensors where they are known; borrowed
json_t *memory_remarks(const json_t *memory);  // sentences on the pool and on other processes
