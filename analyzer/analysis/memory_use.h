#pragma once

#include <jansson.h>

#include "analyzer/model/model.h"

// Adds `memory`: the peak of device memory, and the lines that hold it then.
void add_memory(json_t *report, const Model *model);
