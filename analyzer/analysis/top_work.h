#pragma once

#include "analyzer/findings/state.h"

// Sets the report's `top_gpu_work` and `gpu_work_s`.
void add_top_gpu_work(json_t *report, const Model *model);
