#pragma once

#include "analyzer/analysis/state.h"

// The report's `top_gpu_work`.
json_t *top_gpu_work(const Model *model);
