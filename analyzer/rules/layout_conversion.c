// Kernels that only convert between memory layouts.
#include "analyzer/rules/layout_conversion/wording.h"

// Conversions that take less of the GPU's time do not show that a whole model has the wrong layout.
static const double LEAST_SHARE = 0.03;

static void find_channels_first(Analysis *analysis, const Model *model) {
  Finding *finding = finding_start(analysis, "channels-first");
  int64_t converting = 0, slow = 0, all = 0;
  for (uint32_t index = 1; index < model->ops.count; index++) {
    const Op *op = &model->ops.items[index];
    if (!op_is_timed_kernel(op) || !call_in_scope(&model->calls.items[op->call]) ||
        call_traits(model, op->call).flags & TRAIT_TUNING)
      continue;
    unsigned flags = op_function(model, op)->sign.flags;
    all += op_duration(op);
    if (flags & KERNEL_CONVERTS_LAYOUT) {
      finding_shorten_op(finding, index, 0);
      converting += op_duration(op);
    } else if (flags & KERNEL_SLOW_LAYOUT) {
      edit_op_duration(&finding->edits, index, (int64_t)((double)op_duration(op) / CHANNELS_LAST_SPEED_UP));
      slow += op_duration(op);
    }
  }
  if ((double)converting <= LEAST_SHARE * (double)all) finding->count = 0;
  if (finding->count) channels_first_describe(finding, converting, slow, all);
  finding_submit(finding);
}

static void find_copies(Analysis *analysis, const Model *model) {
  Finding *finding = finding_start(analysis, "copy");
  int64_t converting = 0;
  for (uint32_t index = 1; index < model->ops.count; index++) {
    const Op *op = &model->ops.items[index];
    if (!op_is_timed_kernel(op) || !call_in_scope(&model->calls.items[op->call]) ||
        !(call_traits(model, op->call).flags & TRAIT_CONVERTS_LAYOUT))
      continue;
    finding_shorten_op(finding, index, 0);
    converting += op_duration(op);
  }
  if (finding->count) layout_copies_describe(finding, converting);
  finding_submit(finding);
}

static void run(Analysis *analysis, const Model *model) {
  if (model_has_kernel(model, KERNEL_CONVERTS_LAYOUT)) find_channels_first(analysis, model);
  if (trace_traits(model->trace) & TRAIT_CONVERTS_LAYOUT) find_copies(analysis, model);
}

const Rule layout_conversion_rule = {.name = "layout-conversion", .needs = NEEDS_GPU_TIMES, .run = run};
