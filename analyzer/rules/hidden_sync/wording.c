#include "analyzer/rules/hidden_sync/wording.h"

#include "analyzer/findings/advice.h"

void syncs_describe(Finding *finding, const Model *model, uint32_t example, Form form, const Turn *turns) {
  static const char *const CAUSES[FORMS] = {"explicit-sync", "readback", "blocking-copy"};
  static const char *const WHAT[FORMS] = {"syncs", "reads of a GPU result", "blocking copies"};
  static Advice ADVICE[FORMS] = {
      {[TOOLKIT_CUDA] =
           "Remove the sync from the loop: a stream already runs its work in order. To order two streams use "
           "cudaStreamWaitEvent; where the host needs a result, wait for the previous step's instead.",
       [TOOLKIT_THRUST] = "Run the algorithm with thrust::cuda::par_nosync, and keep results on the device.",
       [TOOLKIT_PYTORCH] = "Remove the synchronize from the loop: PyTorch already orders its work. Where the "
                           "host needs a result, wait for the previous step's instead.",
       [TOOLKIT_CUPY] =
           "Remove the synchronize from the loop: a stream already runs its work in order. Where "
           "the host needs a result, wait for the previous step's instead.",
       [TOOLKIT_JAX] = "Do not wait for each step's result; block once, after the loop."},
      {[TOOLKIT_CUDA] = "Keep the value on the device and read it once after the loop, or every few steps. "
                        "Or copy it with cudaMemcpyAsync into pinned memory and look at it a step later.",
       [TOOLKIT_THRUST] = "Leave the result on the device (cub::DeviceReduce writes it there), and read it "
                          "once after the loop or every few steps.",
       [TOOLKIT_PYTORCH] = "Keep the value on the GPU and read it once, or every few steps. .item(), print, "
                           "`if tensor`, nonzero and boolean masks all read it; accumulate with total += "
                           "x.detach() and choose with torch.where.",
       [TOOLKIT_CUPY] = "Keep the value in a CuPy array and read it once, or every few steps. float(), "
                        ".get(), `if array` and boolean masks all read it.",
       [TOOLKIT_JAX] = "Keep the value as a JAX array and convert it once after the loop, or a step later."},
      {[TOOLKIT_CUDA] = "Copy with cudaMemcpyAsync and pinned memory, on the stream that uses the data, and "
                        "alternate between two buffers.",
       [TOOLKIT_PYTORCH] = "Copy with non_blocking=True from or to pinned memory, and make constants on the "
                           "device once, outside the loop."}};
  finding->cause = CAUSES[form];
  if (2 * turns->handovers > finding->count)
    finding_summary(finding,
                    "%s %s (%s) each wait until one GPU has run dry before another gets its work, so the "
                    "GPUs take turns.",
                    human_count((int64_t)finding->count).text, WHAT[form], call_name(model, example));
  else
    finding_summary(finding,
                    "%s %s (%s) each wait until the GPU has run dry, so host and GPU take turns: the GPU "
                    "worked for %s and then sat idle for %s while the host caught up.",
                    human_count((int64_t)finding->count).text, WHAT[form], call_name(model, example),
                    human_duration(turns->work.gpu).text, human_duration(turns->idle).text);
  finding_advise(finding, ADVICE[form]);
  evidence_text(finding, "api", call_name(model, example));
  evidence_seconds(finding, "gpu_busy_s", turns->work.gpu);
  evidence_seconds(finding, "gpu_idle_s", turns->idle);
  evidence_seconds(finding, "host_work_s", turns->work.host_work);
  finding_relate_other_sites(finding, "also waits for the GPU");
  picture_timeline(finding, "Host and GPU take turns");
}

void result_waits_describe(Finding *finding, int64_t gpu, int64_t idle) {
  finding_summary(
      finding,
      "%s waits for a JAX result each last until the GPU has run dry, so host and GPU take turns: "
      "the GPU worked for %s and then sat idle for %s while the host caught up.",
      human_count((int64_t)finding->count).text, human_duration(gpu).text, human_duration(idle).text);
  finding_fix(
      finding,
      "Keep the value as a JAX array and read it once after the loop, or a step later. float(), print, "
      "np.asarray and block_until_ready all wait for it.");
  evidence_seconds(finding, "gpu_busy_s", gpu);
  evidence_seconds(finding, "gpu_idle_s", idle);
  finding_relate_other_sites(finding, "also waits for the GPU");
  picture_timeline(finding, "Host and GPU take turns");
}

void device_wide_describe(Finding *finding, int64_t extra, int64_t working) {
  static Advice ADVICE = {
      [TOOLKIT_CUDA] = "Wait only for this thread's own stream: cudaStreamSynchronize(stream).",
      [TOOLKIT_PYTORCH] =
          "Wait only for this thread's own stream: torch.cuda.current_stream().synchronize().",
      [TOOLKIT_CUPY] =
          "Wait only for this thread's own stream: cupy.cuda.get_current_stream().synchronize().",
      [TOOLKIT_WARP] = "Wait only for this thread's own stream: wp.synchronize_stream().",
      [TOOLKIT_NUMBA] = "Wait only for this thread's own stream: stream.synchronize()."};
  finding_summary(finding,
                  "%s syncs wait for the whole device, and so for other threads' unrelated work, for %s each "
                  "after their own is done. "
                  "That is %s in all, or %.0f%% of this thread's time.",
                  human_count((int64_t)finding->count).text,
                  human_duration(extra / (int64_t)finding->count).text, human_duration(extra).text,
                  100 * (double)extra / (double)later(1, working));
  finding_advise(finding, ADVICE);
  evidence_seconds(finding, "thread_recoverable_s", extra);
  picture_timeline(finding, "One thread waits for another's work");
}
