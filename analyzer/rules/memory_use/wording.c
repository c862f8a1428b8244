#include "analyzer/rules/memory_use/wording.h"

#include "analyzer/findings/advice.h"
#include "analyzer/util/words.h"

enum { NAMED_HOLDERS = 4 };

static void relate_holders(Finding *finding, const Model *model, const Holders *holders, size_t first) {
  bool in_pool = false;
  for (size_t i = 0; i < holders->count && i < NAMED_HOLDERS; i++) {
    const Holder *holder = &holders->items[i];
    in_pool |= call_grows_pool(model, holder->call);
    if (i >= first)
      finding_relate(finding,
                     words("holds %s in %s block%s", human_bytes((double)holder->bytes).text,
                           human_count((int64_t)holder->blocks).text, holder->blocks == 1 ? "" : "s")
                         .text,
                     model->calls.items[holder->call].blamed_stack);
  }
  if (in_pool)
    finding_summary(finding,
                    "%s The lines are those that grew the framework's pool: the arrays in it may since have "
                    "become others, or be cached.",
                    finding->summary);
}

void leak_describe(Finding *finding, const Model *model, const Leak *leak, const Holders *holders) {
  static Advice ADVICE = {
      [TOOLKIT_CUDA] = "Free this buffer in each step, or allocate it once before the loop.",
      [TOOLKIT_PYTORCH] =
          "Something keeps this line's results, or their autograd graph, from step to step. Look for a list "
          "or a sum that takes a tensor, and give it a detached one.\nlosses.append(loss.detach())",
      [TOOLKIT_CUPY] =
          "Something keeps this line's arrays from step to step, such as a list or a view of them. Keep a "
          "small copy, or move them to the host.",
      [TOOLKIT_JAX] =
          "Something keeps this line's arrays from step to step, such as a list. Move them to the host with "
          "jax.device_get.",
      [TOOLKIT_WARP] =
          "Something keeps this line's arrays from step to step, such as a list or a tape. Reuse one array, "
          "or reset the tape.",
      [TOOLKIT_NUMBA] =
          "Something keeps this line's device arrays from step to step. Create one before the loop, and "
          "reuse it."};
  finding->stack = model->calls.items[holders->items[0].call].blamed_stack;
  finding_summary(finding, "GPU memory grows by %s in each step, and has reached %s.",
                  human_bytes(leak->each_step).text, human_bytes((double)leak->held).text);
  if (model->devices.items[leak->device].memory_bytes)
    finding_summary(finding, "%s It %s in step %s.", finding->summary,
                    leak->ran_out ? "ran out" : "would run out", human_count(leak->last_step).text);
  finding_advise(finding, ADVICE);
  relate_holders(finding, model, holders, 1);
  evidence_number(finding, "bytes_each_step", leak->each_step);
  evidence_count(finding, "runs_out_in_step", (uint64_t)leak->last_step);
}

void out_of_memory_describe(Finding *finding, const Model *model, uint32_t failed, const Holders *holders) {
  const Call *call = &model->calls.items[failed];
  double wanted = (double)call_extra(model, call)->bytes, held = (double)holders_bytes(holders);
  double total = (double)model->devices.items[model->streams.items[call->stream].device].memory_bytes,
         elsewhere = total - held - wanted;
  finding_summary(finding, "%s could not get %s. This process held %s of the GPU's %s.",
                  call_name(model, failed), human_bytes(wanted).text, human_bytes(held).text,
                  human_bytes(total).text);
  bool is_shared = elsewhere > total / 20 && !model->has_pauses;
  if (is_shared)
    finding_summary(finding, "%s So at least %s was taken otherwise, mostly by other processes.",
                    finding->summary, human_bytes(elsewhere).text);
  finding_fix(
      finding, "%s",
      is_shared && elsewhere > held
          ? "See with nvidia-smi who else uses this GPU, and choose a free one with CUDA_VISIBLE_DEVICES."
      : wanted > held ? "Ask for less here: work in pieces, or on a smaller batch."
                      : "Have the lines that hold most give memory back sooner, or work on a smaller batch.");
  relate_holders(finding, model, holders, 0);
  evidence_number(finding, "wanted_bytes", wanted);
  evidence_number(finding, "held_bytes", held);
  evidence_number(finding, "elsewhere_bytes_at_least", elsewhere > 0 ? elsewhere : 0);
}
