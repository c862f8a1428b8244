#include "analyzer/rules/callback_serialization/wording.h"

static void describe_long_body(Finding *finding, const Totals *totals, size_t streams) {
  ShortText runs = human_count(totals->runs), body = human_duration(totals->body_ns / (int64_t)totals->runs);
  const char *verb = 2 * totals->cpu_ns >= totals->body_ns ? "computed" : "blocked";
  if (4 * totals->queued_ns > totals->body_ns) {
    finding->cause = "queueing";
    finding_summary(finding,
                    "%s callbacks on %zu stream%s %s for %s each. All callbacks share one driver thread, so "
                    "streams also waited %s for one another's.",
                    runs.text, streams, streams == 1 ? "" : "s", verb, body.text,
                    human_duration(totals->queued_ns).text);
  } else {
    finding_summary(finding,
                    "%s callback%s %s for %s each, and a stream runs nothing until its callback returns.",
                    runs.text, totals->runs == 1 ? "" : "s", verb, body.text);
  }
  finding_fix(finding,
              "Let the callback only hand the job to a worker thread, or record an event in its "
              "place and have a worker wait for that.");
}

void callbacks_describe(Finding *finding, Cause cause, const Totals *totals, size_t streams) {
  int64_t count = (int64_t)totals->runs;
  ShortText runs = human_count(totals->runs), body = human_duration(totals->body_ns / count);
  ShortText handover = human_duration(totals->handover_ns / count);
  if (cause == LONG_BODY) {
    describe_long_body(finding, totals, streams);
  } else if (cause == GIL_WAIT) {
    finding_summary(finding, "%s Python callbacks wait %s each for the GIL while their stream stands still.",
                    runs.text, human_duration(totals->gil_ns / count).text);
    finding_fix(finding,
                "Keep Python out of the stream: record an event where the callback is, and let a "
                "Python thread wait for the event and then do the work.");
  } else if (cause == GRAPH_HOST_NODE && totals->body_ns < count * TRIVIAL_BODY) {
    finding_summary(finding,
                    "A graph's host nodes ran %s times. Each does only %s of work, but stops the graph for a "
                    "round trip to the host.",
                    runs.text, body.text);
    finding_fix(finding,
                "Take the host nodes out of the graph: do their work in a kernel, or once after the launch.");
  } else if (cause == GRAPH_HOST_NODE) {
    finding_summary(finding, "A graph's host node ran %s times for %s each, and the nodes after it wait.",
                    runs.text, body.text);
    finding_fix(finding,
                "Let the host node only hand the job to a worker thread, or move the work out of "
                "the graph and start it from an event.");
  } else if (cause == MANY_SHORT) {
    finding_summary(finding,
                    "%s callbacks do only %s of work each, but each stops its stream for a round trip to the "
                    "driver's callback thread.",
                    runs.text, body.text);
    finding_fix(finding,
                "Use one callback for a whole batch of work, or record events and query them "
                "from the host.");
  } else {
    finding_summary(finding,
                    "%s callback%s did only %s of work each, but the driver took %s to start each one and to "
                    "resume its stream.",
                    runs.text, count == 1 ? "" : "s", body.text, handover.text);
    finding_fix(finding,
                "Record an event in place of the callback (cudaEventRecord), and have a host "
                "thread wait for it: an event does not stop the stream.");
  }
}

void callbacks_add_evidence(Finding *finding, const Model *model, const Totals *totals, uint32_t frame_id) {
  Frame function = {0};
  trace_frame(model->trace, frame_id, &function);
  evidence_text(finding, "function", function.function);
  evidence_seconds(finding, "body_s", totals->body_ns);
  evidence_seconds(finding, "computing_s", totals->cpu_ns);
  evidence_seconds(finding, "gil_wait_s", totals->gil_ns);
  if (!model->timed_work_count || totals->in_graph) return;
  evidence_seconds(finding, "queued_s", totals->queued_ns);
  evidence_seconds(finding, "driver_delay_s", totals->handover_ns);
}

void callbacks_describe_as_frameworks(Finding *finding) {
  finding_fix(finding, "These are JAX's own, a few for each call. Put more work under one jax.jit.");
}
