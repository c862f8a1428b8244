#include "analyzer/rules/allocation_churn/syncs.h"

#include "analyzer/findings/host_gaps.h"

// Whether the last work that its thread gave the GPU brings data to the host.
static bool completes_a_download(const Model *model, uint32_t sync) {
  enum { LOOK_BACK = 8 };
  const Call *call = &model->calls.items[sync];
  for (int step = 0; step < LOOK_BACK && !op_is_work(&model->ops.items[call->op]); step++)
    call = &model->calls.items[call->previous];
  return call->kind == KIND_COPY && memory_is_on_host(call_destination_memory(call));
}

static bool comes_with_a_temporary(const Model *model, uint32_t sync) {
  uint32_t before = model->calls.items[sync].previous, after = call_next(model, sync);
  if (call_traits(model, sync).toolkit == TOOLKIT_THRUST) return true;
  if (call_frees_and_waits(&model->calls.items[before]))
    return call_site(model, before) == call_site(model, sync);
  return call_frees_and_waits(&model->calls.items[after]) && length_of(call_gap(model, after)) < LONG_GAP;
}

static Indexes collect(const Analysis *analysis, const Model *model, uint32_t first, uint32_t last) {
  Interval loop = {model->calls.items[first].start, model->calls.items[last].end};
  Turns turns = {.gpu = intervals_overlap(model->busy, loop)};
  Indexes syncs = {0};
  for (uint32_t index = first; index <= last; index++) {
    const Call *call = &model->calls.items[index];
    turns_add_host_work(&turns, analysis, model, index);
    if (is_sync(call->kind) && (call->marks & MARK_RECURS) && !call_is_claimed(analysis, index) &&
        comes_with_a_temporary(model, index) && !completes_a_download(model, index))
      ARRAY_PUSH(syncs, index);
  }
  if (host_work_is_the_cause(&turns)) syncs.count = 0;
  return syncs;
}

// The second change is worth asking for where it adds a third, and as much as a finding of its own would.
// Syncs that no free hides are a fault of their own.
static bool gains_much(Finding *finding, const Indexes *syncs) {
  Edits *edits = &finding->edits;
  size_t count = edits->count;
  int64_t alone = analysis_saving(finding->analysis, edits), least = analysis_threshold(finding->analysis);
  for (size_t i = 0; i < syncs->count; i++) edit_defer_wait(edits, syncs->items[i]);
  int64_t gain = analysis_saving(finding->analysis, edits) - alone;
  Edits only_syncs = {.items = edits->items + count, .count = edits->count - count};
  if (gain < later(least, alone / 3) || 2 * analysis_saving(finding->analysis, &only_syncs) > gain) {
    edits->count = count;
    return false;
  }
  finding->is_common = finding->yields_as_note = alone < least;
  return true;
}

// With the host work after it, which the GPU sits out.
static void claim_sync(Finding *finding, const Model *model, uint32_t sync) {
  finding_claim_call(finding, sync);
  for (uint32_t call = call_next(model, sync); call; call = call_next(model, call)) {
    const Call *next = &model->calls.items[call];
    if (next->marks & MARK_RECURS) finding_claim_gap(finding, call);
    if (op_is_work(&model->ops.items[next->op]) || is_sync(next->kind)) break;
  }
}

size_t churn_drop_syncs(Finding *finding, const Model *model, uint32_t first, uint32_t last) {
  if (!model->timed_work_count) return 0;
  Indexes syncs = collect(finding->analysis, model, first, last);
  size_t dropped = syncs.count && gains_much(finding, &syncs) ? syncs.count : 0;
  for (size_t i = 0; i < dropped; i++) claim_sync(finding, model, syncs.items[i]);
  free(syncs.items);
  return dropped;
}
