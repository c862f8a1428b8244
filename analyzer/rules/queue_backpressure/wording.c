#include "analyzer/rules/queue_backpressure/wording.h"

void queue_describe(Finding *finding, const Model *model, const Queue *queue, Phase before, Phase after) {
  const Call *first = &model->calls.items[queue->first_blocked];
  finding->cause = first->kind == KIND_GRAPH_LAUNCH ? "graph-launches" : "kernel-launches";
  char *on_gpu = after.gpu ? format_text("The GPU took %s for each before, and %s after",
                                         human_duration(mean(before.gpu, before.count)).text,
                                         human_duration(mean(after.gpu, after.count)).text)
                           : format_text("Each then waits for the GPU to finish an earlier one");
  if (model->has_pauses && after.usual < 2 * before.usual)
    finding_summary(finding,
                    "%s took %s each: the queue of %s was already full when recording began. The host is far "
                    "ahead, and no time is lost.",
                    call_name(model, queue->first_blocked), human_duration(after.usual).text,
                    stream_text(model, first->stream).text);
  else
    finding_summary(finding,
                    "%s took %s until %s launches had filled the queue of %s, and %s from then on. %s: the "
                    "host is far ahead, and no time is lost.",
                    call_name(model, queue->first_blocked), human_duration(before.usual).text,
                    human_count((int64_t)before.count).text, stream_text(model, first->stream).text,
                    human_duration(after.usual).text, on_gpu);
  free(on_gpu);
  finding_fix(finding,
              "Nothing to recover: only faster GPU work shortens this run. To keep launches quick, record an "
              "event every few dozen launches and wait for the one before it.");
  evidence_count(finding, "launches_before_full", before.count);
  evidence_moment(finding, "full_at_s", first->start);
  evidence_seconds(finding, "launch_before_s", before.usual);
  evidence_seconds(finding, "launch_after_s", after.usual);
  evidence_seconds(finding, "blocked_s", queue->time_in_scope);
  if (!after.gpu) return;
  evidence_seconds(finding, "gpu_time_before_s", mean(before.gpu, before.count));
  evidence_seconds(finding, "gpu_time_after_s", mean(after.gpu, after.count));
}
