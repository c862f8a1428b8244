#include "analyzer/rules/missing_sync/wording.h"

#include <inttypes.h>
#include <stdio.h>

static Advice ADD_ORDER = {
    [TOOLKIT_CUDA] =
        "cudaEventRecord on the first stream and cudaStreamWaitEvent on the second, or "
        "cudaStreamSynchronize before the hand-off",
    [TOOLKIT_PYTORCH] =
        "second.wait_stream(first); if the tensor was freed in between, tensor.record_stream(first)",
    [TOOLKIT_CUPY] =
        "second.wait_event(first.record()); if the array was freed in between, keep it alive until "
        "the first stream is done",
    [TOOLKIT_NUMBA] =
        "event.record(first) and event.wait(second), or first.synchronize() before the hand-off",
    [TOOLKIT_TRITON] = "second.wait_stream(first)",
};

// A stream that is being captured cannot be synchronized.
static Advice ADD_EDGE = {
    [TOOLKIT_CUDA] = "cudaEventRecord on the first stream and cudaStreamWaitEvent on the second",
    [TOOLKIT_PYTORCH] = "second.wait_stream(first)",
    [TOOLKIT_CUPY] = "second.wait_event(first.record())",
    [TOOLKIT_TRITON] = "second.wait_stream(first)",
};

static bool writes(const Access *access) { return access->use >= USE_MAY_WRITE; }

static const char *verb_of(const Access *access) {
  if (access->lacks_const) return "may write";
  return writes(access) ? "writes" : access->use == USE_READ ? "reads" : "uses";
}

static bool mixes_legacy_and_non_blocking(const Model *model, const Pair *pair) {
  const Stream *a = &model->streams.items[pair->first.mark.stream],
               *b = &model->streams.items[pair->second.mark.stream];
  return a->context == b->context && (a->kind == STREAM_LEGACY || b->kind == STREAM_LEGACY);
}

static const char *cause_of(const Pair *pair) {
  if (pair->reused) return "reused-block";
  if (pair->first.use == pair->second.use) return "write-after-write";
  return pair->first.use > pair->second.use ? "read-before-write" : "overwritten-in-use";
}

static bool is_timed(const Pair *pair) { return pair->second_ran.end; }

static char *outcome_text(const Race *race) {
  if (race->seen)
    return format_text("%s time%s the second began before the first had finished",
                       human_count((int64_t)race->seen).text, race->seen == 1 ? "" : "s");
  if (is_timed(&race->example))
    return format_text("They did not overlap in this run, but came within %s",
                       human_duration(race->margin_ns).text);
  return format_text("%s", "A run with --graph-nodes shows whether they overlap");
}

static void summarize(Finding *finding, const Model *model, const Race *race) {
  const Pair *pair = &race->example;
  const Access *first = &pair->first, *second = &pair->second;
  char *outcome = outcome_text(race);
  finding_summary(
      finding, "%s (%s, %s) %s memory that %s (%s, %s) then %s, and %s. %s.%s",
      work_text(model, first->call).text, place_text(model, access_call(model, first)->blamed_stack).text,
      stream_text(model, first->mark.stream).text, verb_of(first), work_text(model, second->call).text,
      place_text(model, access_call(model, second)->blamed_stack).text,
      stream_text(model, second->mark.stream).text, verb_of(second),
      pair->graph_launch ? "the graph that captured both has no edge between them" : "nothing orders the two",
      outcome,
      mixes_legacy_and_non_blocking(model, pair)
          ? " The default stream and non-blocking streams do not wait for each other."
          : "");
  free(outcome);
}

static void advise(Finding *finding, const Model *model, const Pair *pair) {
  Toolkit toolkit = call_traits(model, pair->second.call).toolkit;
  const Call *first = access_call(model, &pair->first);
  if (call_waits_for_own_op(first)) {
    finding_fix(finding,
                "A copy from pageable memory may return before its data has landed. Make it on %s, or "
                "synchronize %s after it.",
                stream_text(model, pair->second.mark.stream).text, stream_text(model, first->stream).text);
    return;
  }
  finding_fix(
      finding, "%s %s wait for %s after %s: %s.", pair->graph_launch ? "In the capture, make" : "Make",
      stream_text(model, pair->second.mark.stream).text, stream_text(model, pair->first.mark.stream).text,
      place_text(model, access_call(model, &pair->first)->blamed_stack).text,
      advice_for(pair->graph_launch ? ADD_EDGE : ADD_ORDER, toolkit));
}

// Where the other side is known to write, the race stands either way.
static void admit_inference(Finding *finding, const Model *model, const Access *writer, const Access *other) {
  if (!writer->lacks_const || (writes(other) && !other->lacks_const)) return;
  bool is_kernel = access_call(model, writer)->kind == KIND_LAUNCH;
  Phrase name = is_kernel ? work_text(model, writer->call) : (Phrase){"the graph's kernel"};
  finding_summary(finding, "%s The write is inferred: %s takes the pointer without const.", finding->summary,
                  name.text);
  finding_fix(finding, "%s If %s only reads it, declare that parameter const, which settles it.",
              finding->fix, name.text);
  json_object_set_new(finding->evidence, "write_is_inferred", json_true());
}

static void add_evidence(Finding *finding, const Model *model, const Race *race) {
  const Pair *pair = &race->example;
  char address[32];
  snprintf(address, sizeof address, "0x%" PRIx64,
           pair->first.address > pair->second.address ? pair->first.address : pair->second.address);
  evidence_text(finding, "address", address);
  evidence_text(finding, "allocated_by", call_name(model, pair->allocated));
  evidence_count(finding, "allocation_bytes", call_extra(model, &model->calls.items[pair->allocated])->bytes);
  evidence_count(finding, "unordered_pairs", race->seen + race->unseen);
  if (!is_timed(pair)) return;
  evidence_moment(finding, "first_start_at_s", pair->first_ran.start);
  evidence_moment(finding, "first_end_at_s", pair->first_ran.end);
  evidence_moment(finding, "second_start_at_s", pair->second_ran.start);
  evidence_moment(finding, "second_end_at_s", pair->second_ran.end);
  if (!race->seen) evidence_seconds(finding, "closest_margin_s", race->margin_ns);
}

static void draw_side(Finding *finding, const Model *model, const Access *access, Interval ran) {
  const Call *call = access_call(model, access);
  Phrase lane = stream_text(model, call->stream);
  if (call->op && ran.start > call->start)
    picture_bar(finding, lane.text, (Interval){call->start, ran.start}, "queued", BAR_WAIT);
  picture_bar(finding, lane.text, ran, work_text(model, access->call).text, BAR_FAULT);
}

static void relate(Finding *finding, const Model *model, const Pair *pair, const Access *writer,
                   const Access *other) {
  finding_relate(finding, "the other side", access_call(model, other)->blamed_stack);
  finding_relate(finding, "allocated here", model->calls.items[pair->allocated].blamed_stack);
  if (pair->graph_launch) {
    finding_relate(finding, "the graph is launched here",
                   model->calls.items[pair->graph_launch].blamed_stack);
    return;
  }
  finding_relate(finding, "the writing node was captured here", writer->node_stack);
  finding_relate(finding, "the other node was captured here", other->node_stack);
}

Finding *race_describe(Analysis *analysis, const Model *model, const Race *race) {
  const Pair *pair = &race->example;
  const Access *writer = pair->first.use >= pair->second.use ? &pair->first : &pair->second;
  const Access *other = writer == &pair->first ? &pair->second : &pair->first;
  Finding *finding = finding_start(analysis, cause_of(pair));
  finding->stack = access_call(model, writer)->blamed_stack;
  for (size_t i = 0; i < race->when.count; i++) finding_add(finding, finding->stack, race->when.items[i]);
  finding->count = race->seen ? race->seen : race->unseen;
  finding->weighing = race->seen ? WEIGH_FINDING : WEIGH_NOTE;
  finding->wrong_results = true;
  finding->always_shown = !race->seen;
  summarize(finding, model, race);
  advise(finding, model, pair);
  admit_inference(finding, model, writer, other);
  relate(finding, model, pair, writer, other);
  add_evidence(finding, model, race);
  if (is_timed(pair)) {
    picture_lanes(finding, "The two operations");
    draw_side(finding, model, &pair->first, pair->first_ran);
    draw_side(finding, model, &pair->second, pair->second_ran);
  }
  return finding;
}
