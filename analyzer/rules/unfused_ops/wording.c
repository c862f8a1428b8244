#include "analyzer/rules/unfused_ops/wording.h"

#include "analyzer/findings/advice.h"

void fusion_describe(Finding *finding, const FusionTotals *totals) {
  static Advice ADVICE = {
      [TOOLKIT_CUDA] =
          "If no element needs its neighbours' results, do these steps in one kernel, which keeps them in "
          "registers.",
      [TOOLKIT_THRUST] =
          "Do these steps in one algorithm, with thrust::make_transform_iterator or one functor.",
      [TOOLKIT_PYTORCH] =
          "Use the built-in operator if there is one. Otherwise have the function, or the model that calls "
          "it, compiled.\n@torch.compile",
      [TOOLKIT_CUPY] =
          "Put these operations in a function that CuPy fuses, or write one ElementwiseKernel or "
          "ReductionKernel.\n@cupy.fuse()",
      [TOOLKIT_JAX] = "Put these operations in one jitted function.\n@jax.jit"};
  finding_summary(
      finding,
      "About %s kernels in a row hand whole arrays to each other through memory, %s times, for %s each time.",
      human_count(((int64_t)finding->count + totals->runs / 2) / totals->runs).text,
      human_count(totals->runs).text, human_duration(totals->ns / totals->runs).text);
  finding_advise(finding, ADVICE);
  evidence_seconds(finding, "kernels_s", totals->ns);
  finding_offer(finding, "The last digits may differ, since less is rounded on the way.",
                "one kernel that reads each input once, at the same speed");
}
