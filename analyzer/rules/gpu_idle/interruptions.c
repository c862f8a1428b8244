#include "analyzer/rules/gpu_idle/interruptions.h"

#include "analyzer/findings/host_gaps.h"
#include "analyzer/model/samples.h"
#include "analyzer/rules/gpu_idle/wording.h"

// Takes the sample out of the gaps and calls that it falls in, and returns how much that is.
static int64_t remove_sample(Finding *finding, const Model *model, const Sample *sample,
                             uint32_t *next_call) {
  const Indexes *calls = &model->threads.items[sample->thread].calls;
  size_t at = thread_position(model, sample->thread, sample->when.start);
  int64_t total = 0;
  for (at -= at > 0; at < calls->count; at++) {
    uint32_t index = calls->items[at];
    const Call *call = &model->calls.items[index];
    Interval gap = call_gap(model, index);
    if (length_of(gap) && gap.start >= sample->when.end) break;
    int64_t before = gap_is_claimed(finding->analysis, index) || gap_waits_for_outside(model, index)
                         ? 0
                         : overlap_of(gap, sample->when);
    int64_t inside =
        call_is_claimed(finding->analysis, index)
            ? 0
            : overlap_of((Interval){call->end - call_cost_ns(model, index), call->end}, sample->when);
    if (call->start >= sample->when.end && !before) break;
    if (!(call->marks & MARK_RECURS) || !call_in_scope(call) || !(before + inside)) continue;
    if (before) edit_shorten_gap(&finding->edits, index, before);
    if (inside) edit_shorten_call(&finding->edits, index, inside);
    if (inside > LONG_GAP) finding_claim_call(finding, index);
    if (before && 2 * interrupted_time(model, sample->thread, gap) > length_of(gap) &&
        !host_work_before(finding->analysis, model, index).total)
      finding_claim_gap(finding, index);
    if (before >= LONG_GAP) finding_was(finding, "gpu-idle", "host-work", index);
    total += before + inside;
    *next_call = index;
  }
  return total;
}

static bool is_of(const Model *model, const Sample *sample, bool collects) {
  return sample_is_interrupted(sample) && (sample->state != SAMPLE_RUNNABLE) == collects &&
         model->threads.items[sample->thread].enqueues;
}

// A pause is a row of samples that touch.
static Interval extend(Interval pause, const Sample *sample) {
  return (Interval){sample->when.start == pause.end ? pause.start : sample->when.start, sample->when.end};
}

static int64_t longest_repeated(const Model *model, bool collects) {
  const Samples *samples = model_samples(model);
  Longest longest = {0};
  Interval pause = {0};
  for (const Sample *sample = samples->items; sample < ARRAY_END(*samples); sample++) {
    if (!is_of(model, sample, collects) ||
        (model->main_loop_count && !model_step_at(model, sample->when.start)))
      continue;
    if (sample->when.start != pause.end) longest_add(&longest, length_of(pause));
    pause = extend(pause, sample);
  }
  longest_add(&longest, length_of(pause));
  return longest_repeating(&longest);
}

static void report(Analysis *analysis, const Model *model, bool collects) {
  Finding *finding = finding_start(analysis, collects ? "garbage-collection" : "no-core");
  finding->former_cause = "host-work";
  const Samples *samples = model_samples(model);
  int64_t most = longest_repeated(model, collects);
  Pauses pauses = {0};
  Interval pause = {0};
  for (size_t i = 0; most && i < samples->count; i++) {
    Sample sample = samples->items[i];
    if (!is_of(model, &sample, collects)) continue;
    pause = extend(pause, &sample);
    sample.when.end = earlier(sample.when.end, pause.start + most);
    uint32_t call = 0;
    int64_t lost = length_of(sample.when) ? remove_sample(finding, model, &sample, &call) : 0;
    if (!lost) continue;
    bool has_line = sample.stack && !trace_stack_is_foreign(model->trace, sample.stack);
    finding_add_at(finding, call, has_line ? sample.stack : model->calls.items[call].blamed_stack,
                   sample.when);
    pauses = (Pauses){pauses.count + (sample.when.start == pause.start), pauses.total + lost,
                      later(pauses.longest, sample.when.end - pause.start)};
  }
  if (!finding_recurs(finding)) finding->weighing = WEIGH_NOTE;
  if (finding->count) {
    finding->count = (uint64_t)later(1, pauses.count);
    (collects ? collections_describe : no_core_describe)(finding, &pauses);
  }
  finding_submit(finding);
}

void find_interruptions(Analysis *analysis, const Model *model) {
  if (!model_computes(model)) return;
  report(analysis, model, false);
  report(analysis, model, true);
}
