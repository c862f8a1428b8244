#include "analyzer/rules/launch_bound/wording.h"

#include "analyzer/findings/advice.h"

void launches_describe(const Launches *launches) {
  static Advice FOR_KERNELS = {
      [TOOLKIT_CUDA] =
          "Capture the sequence once in a CUDA graph (cudaStreamBeginCapture) and replay it with "
          "cudaGraphLaunch, or do more work in each kernel.",
      [TOOLKIT_THRUST] = "Fuse the steps with transform iterators, or run one algorithm over all the pieces.",
      [TOOLKIT_PYTORCH] =
          "Replay the step as a CUDA graph, with torch.compile(mode=\"reduce-overhead\") or "
          "torch.cuda.graph, or work on larger batches.",
      [TOOLKIT_INDUCTOR] =
          "Compile with mode=\"reduce-overhead\", which replays the step as a CUDA graph, or work on larger "
          "batches.",
      [TOOLKIT_CUPY] =
          "Fuse the operations with cupy.fuse or an ElementwiseKernel, or capture them once with "
          "stream.begin_capture() and launch the graph.",
      [TOOLKIT_TRITON] =
          "Capture the sequence once with torch.cuda.graph and replay it, or do more work in each kernel.",
      [TOOLKIT_WARP] =
          "Capture the sequence once with wp.ScopedCapture and replay it with wp.capture_launch, or do more "
          "work in each kernel.",
      [TOOLKIT_NUMBA] = "Do more work in each kernel: fuse the steps, or move their loop into the kernel.",
      [TOOLKIT_JAX] = "Put the whole step under jax.jit, and a loop over steps in jax.lax.scan."};
  static Advice FOR_COPIES = {[TOOLKIT_CUDA] =
                                  "Gather the pieces in one buffer and copy or clear it with one call, or "
                                  "replay the calls as a CUDA graph."};
  static Advice FOR_GRAPHS = {
      [TOOLKIT_CUDA] = "Capture many steps in one graph, so that each launch carries more work.",
      [TOOLKIT_JAX] = "Put the loop over steps in jax.lax.scan, under one jax.jit."};
  static const struct {
    const char *cause, *what;
    Advice *advice;
  } FORMS[] = {[OP_KERNEL] = {"small-kernels", "kernels", &FOR_KERNELS},
               [OP_COPY] = {"small-copies", "copies and memsets", &FOR_COPIES},
               [OP_GRAPH] = {"small-graphs", "graphs", &FOR_GRAPHS}};
  Finding *finding = launches->finding;
  int64_t count = (int64_t)finding->count;
  OpKind kind = launches->counts[OP_COPY] > launches->counts[OP_KERNEL] ? OP_COPY : OP_KERNEL;
  if (launches->counts[OP_GRAPH] > launches->counts[kind]) kind = OP_GRAPH;
  finding->cause = FORMS[kind].cause;
  finding_summary(
      finding,
      "%s %s run for %s each, but the host needs %s to launch each, so the GPU keeps waiting for the next.",
      human_count(count).text, FORMS[kind].what, human_duration(launches->gpu / count).text,
      human_duration(launches->host / count).text);
  finding_advise(finding, *FORMS[kind].advice);
  evidence_seconds(finding, "gpu_time_each_s", launches->gpu / count);
  evidence_seconds(finding, "traced_host_time_each_s", launches->host / count);
  finding_relate_other_sites(finding, "also launches small work");
  picture_timeline(finding, "The GPU waits for each launch");
}
