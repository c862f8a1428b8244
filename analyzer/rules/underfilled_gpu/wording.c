#include "analyzer/rules/underfilled_gpu/wording.h"

#include "analyzer/findings/advice.h"

void small_grid_describe(Finding *finding, const Model *model, uint32_t index, int64_t blocks,
                         int64_t total) {
  const Op *op = &model->ops.items[index];
  long long units = op_device(model, op)->sm_count;
  finding_summary(
      finding, "%s runs alone for %s, %s times, with %s block%s on a GPU of %lld multiprocessors.",
      op_text(model, index).text, human_duration(total / (int64_t)finding->count).text,
      human_count((int64_t)finding->count).text, human_count(blocks).text, blocks == 1 ? "" : "s", units);
  if (op_function(model, op)->sign.pattern || call_traits(model, op->call).library)
    finding_fix(finding,
                "The kernel is a library's, and sizes its grid by its input. Give it many inputs in one "
                "call, or run several calls side by side on streams of their own.");
  else
    finding_fix(finding,
                "Spread its work over %lld blocks or more: split each thread's loop among many threads, and "
                "combine their results with atomics or a second kernel.",
                units);
  finding_fix_in_package(finding);
  evidence_count(finding, "blocks", (uint64_t)blocks);
  evidence_seconds(finding, "kernels_s", total);
  finding_offer(finding, "Sums are then added in another order, so their last digits may differ.",
                "that its work can be spread evenly over all of them, so it is an upper bound");
}
