#include "analyzer/rules/layout_conversion/wording.h"

#include "analyzer/findings/advice.h"
#include "analyzer/util/words.h"

void channels_first_describe(Finding *finding, int64_t converting, int64_t slow, int64_t all) {
  static Advice ADVICE = {
      [TOOLKIT_CUDA] =
          "Keep the tensors channels-last throughout, and describe them to cuDNN as CUDNN_TENSOR_NHWC.",
      [TOOLKIT_PYTORCH] =
          "Keep the model and its inputs channels-last; for 3-D convolutions, use torch.channels_last_3d.\n"
          "model.to(memory_format=torch.channels_last)\n"
          "inputs = inputs.to(memory_format=torch.channels_last)",
      [TOOLKIT_JAX] =
          "Keep the arrays channels-last, with dimension_numbers=(\"NHWC\", \"HWIO\", \"NHWC\")."};
  finding_summary(finding,
                  "Convolutions convert their tensors to channels-last and back, in %s kernels that take "
                  "%.0f%% of the GPU's time.",
                  human_count((int64_t)finding->count).text, 100 * (double)converting / (double)all);
  finding_advise(finding, ADVICE);
  evidence_seconds(finding, "converting_s", converting);
  finding_offer(
      finding,
      finding_traits(finding).toolkit == TOOLKIT_PYTORCH
          ? "Results may differ in their last digits, and view() may need to become reshape()."
          : "Results may differ in their last digits.",
      slow
          ? words("that they all go, and that batch norm gets %.1f times faster", CHANNELS_LAST_SPEED_UP).text
          : "that they all go");
}

void layout_copies_describe(Finding *finding, int64_t converting) {
  finding_summary(finding, "%s kernels only copy an array into another layout, for %s each.",
                  human_count((int64_t)finding->count).text,
                  human_duration(converting / (int64_t)finding->count).text);
  finding_fix(finding,
              "Leave the copy out if the next operation takes the array as it is, as matrix products do. "
              "Otherwise keep the data in one layout from the start.");
  finding_fix_in_package(finding);
  evidence_seconds(finding, "converting_s", converting);
  finding_offer(finding, "Other kernels may then be chosen, whose last digits differ.",
                "that the copies go, and that nothing else gets slower");
}
