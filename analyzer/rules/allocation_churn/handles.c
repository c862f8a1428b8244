#include "analyzer/rules/allocation_churn/handles.h"

#include "analyzer/rules/allocation_churn/wording.h"

static const Software *handle_library(const Analysis *analysis, const Model *model, uint32_t call) {
  Traits traits = call_traits(model, call);
  bool counts = (traits.flags & TRAIT_HANDLE_LIFETIME) && !(traits.flags & TRAIT_TUNING) &&
                !call_is_claimed(analysis, call);
  return counts ? traits.library : NULL;
}

static bool releases(const Call *call) {
  return call_frees(call) || call->kind == KIND_MODULE_UNLOAD || call->kind == KIND_STREAM_DESTROY ||
         call->kind == KIND_EVENT_DESTROY;
}

static bool goes_on_inside(const Analysis *analysis, const Model *model, uint32_t call) {
  uint32_t previous = model->calls.items[call].previous;
  return handle_library(analysis, model, previous) && call_site(model, call) == call_site(model, previous);
}

// The library's host work lies between its calls. The gap before its first call also holds the user's own
// work, so only as much of that is counted as the longest gap inside.
static void drop_calls(Finding *finding, const Model *model, const Indexes *calls) {
  Indexes entries = {0};
  Durations inner_gaps = {0};
  int64_t longest = 0;
  for (const uint32_t *call = calls->items; call < ARRAY_END(*calls); call++) {
    finding_drop_call(finding, *call);
    if (goes_on_inside(finding->analysis, model, *call)) {
      longest = later(longest, length_of(call_gap(model, *call)));
      finding_drop_gap(finding, *call, length_of(call_gap(model, *call)));
    } else {
      ARRAY_PUSH(entries, *call);
      ARRAY_PUSH(inner_gaps, longest);
      longest = 0;
    }
  }
  int64_t allowance = median_of(&inner_gaps);
  for (size_t i = 0; i < entries.count; i++) edit_shorten_gap(&finding->edits, entries.items[i], allowance);
  free(entries.items);
  free(inner_gaps.items);
}

static bool obtains(const Call *call) {
  return call_allocates(call) || call->kind == KIND_MODULE_LOAD || call->kind == KIND_STREAM_CREATE ||
         call->kind == KIND_EVENT_CREATE;
}

// A round begins with the first call that obtains something after one has released something.
static void report(Analysis *analysis, const Model *model, const Software *library, const Indexes *all) {
  Finding *finding = finding_start(analysis, churn_cause(CHURN_HANDLE_PER_CALL));
  ChurnTotals totals = {.churn = CHURN_HANDLE_PER_CALL};
  Indexes calls = {0};
  uint32_t released = 0;
  for (const uint32_t *index = all->items; index < ARRAY_END(*all); index++) {
    const Call *call = &model->calls.items[*index];
    if (call_traits(model, *index).library != library) continue;
    if (releases(call) && call_extra(model, call)->address + call->object) released = *index;
    if (released && obtains(call)) {
      if (!finding->count) finding_relate(finding, "freed here", model->calls.items[released].blamed_stack);
      finding_add_call(finding, *index);
      totals.traits = call_traits(model, *index);
      released = 0;
    }
    if (!finding->count && !released) continue;
    ARRAY_PUSH(calls, *index);
    totals.blocks += call_allocates(call);
    totals.bytes += call_allocates(call) ? call_extra(model, call)->bytes : 0;
    *(releases(call) ? &totals.release_ns : &totals.obtain_ns) += call_cost_ns(model, *index);
    totals.wait_ns += call_wait_ns(model, *index);
  }
  totals.rounds = finding->count;
  if (totals.rounds >= LEAST_ROUNDS) {
    if (!finding_recurs(finding)) finding->weighing = WEIGH_START_UP;
    drop_calls(finding, model, &calls);
    handles_describe(finding, &totals);
    picture_timeline(finding, "The GPU waits while each is made");
    finding_submit(finding);
  } else {
    finding_discard(finding);
  }
  free(calls.items);
}

void find_handles_per_call(Analysis *analysis, const Model *model) {
  if (!(trace_traits(model->trace) & TRAIT_HANDLE_LIFETIME)) return;
  Indexes calls = {0};
  Map libraries = {0};
  for (uint32_t call = 1; call < model->calls.count; call++) {
    const Software *library = handle_library(analysis, model, call);
    if (!library) continue;
    ARRAY_PUSH(calls, call);
    map_slot(&libraries, (uint64_t)(library - KNOWN_SOFTWARE));
  }
  for (const Software *library = KNOWN_SOFTWARE; library->name; library++)
    if (map_find(&libraries, (uint64_t)(library - KNOWN_SOFTWARE))) report(analysis, model, library, &calls);
  map_free(&libraries);
  free(calls.items);
}
