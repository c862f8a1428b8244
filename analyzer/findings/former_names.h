// Suppression files and baselines name a finding as an earlier release did: by a coarser cause, at the line
// that calls CUDA, and as one where it is now several. Each finding lists those names under `formerly`.
#pragma once

#include "analyzer/findings/state.h"

void former_names_note(const Finding *finding, json_t *entry);
void former_names_finish(Analysis *analysis);  // once all findings are in
