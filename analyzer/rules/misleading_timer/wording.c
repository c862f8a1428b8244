#include "analyzer/rules/misleading_timer/wording.h"

static Advice WAIT_FIRST = {
    [TOOLKIT_CUDA] =
        "Call cudaDeviceSynchronize() before both clock reads, or time the work with cudaEventRecord "
        "and cudaEventElapsedTime.",
    [TOOLKIT_PYTORCH] =
        "Call torch.cuda.synchronize() before both clock reads, or time the work with "
        "torch.cuda.Event(enable_timing=True).",
    [TOOLKIT_CUPY] =
        "Call cupy.cuda.runtime.deviceSynchronize() before both clock reads, or use "
        "cupyx.profiler.benchmark.",
    [TOOLKIT_JAX] = "Call block_until_ready() on the result before the clock is read.",
    [TOOLKIT_WARP] =
        "Call wp.synchronize() before both clock reads, or give wp.ScopedTimer synchronize=True.",
    [TOOLKIT_NUMBA] = "Call cuda.synchronize() before both clock reads.",
    [TOOLKIT_TRITON] =
        "Call torch.cuda.synchronize() before both clock reads, or use triton.testing.do_bench.",
};

static void draw(Finding *finding, const Reading *reading) {
  picture_lanes(finding, "What the timer saw, and when its work ran");
  picture_bar(finding, "timer", reading->timed, "measured", BAR_FAULT);
  picture_bar(finding, "GPU", (Interval){reading->timed.start, reading->gpu.start}, "queued", BAR_WAIT);
  picture_bar(finding, "GPU", reading->gpu, "the work", BAR_GPU);
}

void timer_describe(Finding *finding, Toolkit toolkit, const Reading *example, int64_t measured_ns,
                    int64_t work_ns) {
  finding_summary(finding,
                  "A timer measured %s, but the work launched inside it took %s on the GPU: the clock is "
                  "read before that work is done.",
                  human_duration(measured_ns).text, human_duration(work_ns).text);
  finding_fix(finding, "%s", advice_for(WAIT_FIRST, toolkit));
  evidence_seconds(finding, "measured_s", measured_ns);
  evidence_seconds(finding, "work_s", work_ns);
  draw(finding, example);
}
