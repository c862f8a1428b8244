#pragma once

#include <jansson.h>

#include "analyzer/model/model.h"

// Adds `gpu_time`: the GPU's work in a step, by operator and by line, with the passes apart.
void add_layers(json_t *report, const Model *model);
