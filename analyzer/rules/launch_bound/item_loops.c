#include "analyzer/rules/launch_bound/item_loops.h"

#include "analyzer/findings/host_gaps.h"
#include "analyzer/model/dependence.h"
#include "analyzer/rules/launch_bound/wording.h"

// Fewer turns are a few parts of a model, unless each is a whole forward and backward pass.
enum { LEAST_ITEMS = 8 };
// What a kernel takes however little it does.
static const int64_t KERNEL_FLOOR = 2 * MICROSECOND;

// Library threads may be at work for the last turn after the loop's own last call. The last micro-batch's
// turn may go on to update the weights.
static uint32_t end_of_run(const Model *model, const InnerRun *run, bool accumulates) {
  uint32_t end = run->last + 1;
  while (end < model->calls.count && call_is_delegated(model, end)) end++;
  while (accumulates && end > run->first && !(call_traits(model, end - 1).flags & TRAIT_BACKWARD)) end--;
  return end;
}

static unsigned traits_between(const Model *model, uint32_t first, uint32_t end) {
  unsigned traits = 0;
  for (uint32_t call = first; call < end; call++) traits |= call_traits(model, call).flags;
  return traits;
}

// Each turn has a forward and a backward pass, but only their step as a whole updates the weights.
static bool accumulates_gradients(const Model *model, const Loop *loop) {
  const InnerRun *run = loop->runs.items;
  if (run->turns < 2 || (call_traits(model, run->first).flags & TRAIT_BACKWARD) ||
      (traits_between(model, loop->turn_starts.items[0], loop->turn_starts.items[1]) &
       (TRAIT_BACKWARD | TRAIT_OPTIMIZER)) != TRAIT_BACKWARD)
    return false;
  uint32_t end = run->last;
  while (end < model->calls.count && model->calls.items[end].step == model->calls.items[run->first].step)
    end++;
  return traits_between(model, run->first, end) & TRAIT_OPTIMIZER;
}

static void count_call(const Model *model, uint32_t index, ItemLoop *items) {
  const Call *call = &model->calls.items[index];
  const Op *op = &model->ops.items[call->op];
  items->host += call_cost_ns(model, index) + earlier(LONG_GAP, length_of(call_gap(model, index)));
  items->gpu += op_duration(op);
  items->launches += op_is_work(op) && !call_waits_for_own_op(call);
  items->readbacks += call->kind == KIND_COPY && memory_is_on_host(call_destination_memory(call));
}

static ItemLoop measure(const Analysis *analysis, const Model *model, const Loop *loop, bool accumulates) {
  ItemLoop items = {.accumulates = accumulates};
  for (const InnerRun *run = loop->runs.items; run < ARRAY_END(loop->runs); run++)
    for (uint32_t call = run->first, end = end_of_run(model, run, accumulates); call < end; call++)
      if (call_serves(model, call, run->first) && !call_is_claimed(analysis, call))
        count_call(model, call, &items);
  return items;
}

// The work of a later turn becomes a part of the first turn's kernels. Long host work for an item stays.
static void batch_call(Finding *finding, const Model *model, uint32_t index) {
  const Call *call = &model->calls.items[index];
  const Op *op = &model->ops.items[call->op];
  if (length_of(call_gap(model, index)) < LONG_GAP) {
    edit_into_graph(&finding->edits, index);
    finding_claim_gap(finding, index);
  } else {
    edit_remove_call(&finding->edits, index);
    edit_op_prompt(&finding->edits, call->op);
    edit_shorten_gap(&finding->edits, index, LONG_GAP);
  }
  finding_claim_call(finding, index);
  if (is_sync(call->kind) || call_waits_for_own_op(call)) {
    finding_was(finding, "hidden-sync", "readback", index);
    finding_was(finding, "hidden-sync", "explicit-sync", index);
  }
  if (!op_is_work(op)) return;
  edit_op_duration(&finding->edits, call->op, op_duration(op) - KERNEL_FLOOR);
  finding_add_call(finding, index);
}

static void batch(Finding *finding, const Model *model, const Loop *loop, bool accumulates) {
  const uint32_t *starts = loop->turn_starts.items;
  for (const InnerRun *run = loop->runs.items; run < ARRAY_END(loop->runs); starts += run++->turns) {
    if (run->turns < 2) continue;
    for (uint32_t call = starts[1], end = end_of_run(model, run, accumulates); call < end; call++)
      if (call_serves(model, call, run->first) && !call_is_claimed(finding->analysis, call))
        batch_call(finding, model, call);
  }
}

// Where each item is itself a loop over its parts, the parts are what the code runs for.
static const Loop *innermost(const Model *model, uint32_t outer) {
  for (uint32_t inner = outer + 1; inner < model->loops.count; inner++) {
    const Loop *loop = &model->loops.items[inner];
    if (loop->parent == outer && 4 * loop->time > 3 * model->loops.items[outer].time &&
        turns_are_separate(model, loop))
      outer = inner;
  }
  return &model->loops.items[outer];
}

static int64_t usual_turns_each_step(const Model *model, const Loop *loop) {
  Durations counts = {0};
  for (const InnerRun *run = loop->runs.items; run < ARRAY_END(loop->runs); run++) {
    if (!counts.count || model->calls.items[run->first].step != model->calls.items[run[-1].first].step)
      ARRAY_PUSH(counts, 0);
    counts.items[counts.count - 1] += run->turns;
  }
  int64_t usual = median_of(&counts);
  free(counts.items);
  return usual;
}

static bool could_matter(const Model *model, const Loop *loop) {
  const Loop *main = loop;
  while (main->parent) main = &model->loops.items[main->parent];
  return loop->runs.count && loop->count >= 2 * loop->runs.count && 25 * loop->time >= main->time;
}

void find_item_loops(Analysis *analysis, const Model *model) {
  for (uint32_t index = model->main_loop_count + 1; index < model->loops.count; index++) {
    const Loop *loop = &model->loops.items[index];
    if (!could_matter(model, loop)) continue;
    bool accumulates = accumulates_gradients(model, loop);
    if (!accumulates && (loop->count < LEAST_ITEMS * loop->runs.count || !turns_are_separate(model, loop)))
      continue;
    ItemLoop items = measure(analysis, model, loop, accumulates);
    if (items.launches < loop->count || items.gpu >= items.host) continue;
    const Loop *counted = accumulates ? loop : innermost(model, index);
    items.turns = counted->count;
    items.each_step = usual_turns_each_step(model, counted);
    Finding *finding = finding_start(analysis, "item-loop");
    finding->former_cause = "small-kernels";
    finding->yields_as_note = true;
    batch(finding, model, loop, accumulates);
    if (finding->count) item_loop_describe(finding, &items);
    finding_submit(finding);
  }
}
