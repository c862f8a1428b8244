#include "analyzer/rules/default_stream/wording.h"

#include "analyzer/findings/advice.h"

void default_stream_describe_barrier(Finding *finding, size_t streams, int64_t waited) {
  static Advice ADVICE = {
      [TOOLKIT_CUDA] =
          "Give this call the stream that its work belongs to (for a copy or memset, use the Async form), or "
          "create the streams with cudaStreamNonBlocking.",
      [TOOLKIT_THRUST] = "Pass the task's stream with thrust::cuda::par_nosync.on(stream).",
      [TOOLKIT_CUPY] =
          "Move this line inside the task's `with stream:` block, or create the streams with "
          "non_blocking=True.",
      [TOOLKIT_NUMBA] = "Pass the task's stream to this launch or copy."};
  Traits made = finding_traits(finding);
  finding_summary(finding,
                  "%s operations went to the legacy default stream while %zu other stream%s had work. Each "
                  "waits for all of that work and holds up all that follows, so the streams take turns.",
                  human_count((int64_t)finding->count).text, streams, streams == 1 ? "" : "s");
  if (made.library)
    finding_fix(finding, "Set the task's stream on the %s %s before this call.", made.library->name,
                made.library->handle);
  else
    finding_fix(finding, "%s", advice_for(ADVICE, made.toolkit));
  evidence_count(finding, "streams", streams);
  evidence_seconds(finding, "waited_for_other_streams_s", waited);
}

void default_stream_describe_sharing(Finding *finding, size_t threads) {
  finding_summary(finding,
                  "%zu threads give unrelated work to the one legacy default stream, where it runs one "
                  "piece at a time: %s kernels queued behind another thread's.",
                  threads, human_count((int64_t)finding->count).text);
  finding_fix(finding, "Give each thread a stream of its own%s.",
              finding_traits(finding).flags & TRAIT_PYTHON
                  ? ""
                  : ", or compile with nvcc --default-stream per-thread");
  evidence_count(finding, "threads", threads);
}
