#include "analyzer/rules/hidden_sync/result_waits.h"

#include "analyzer/findings/host_gaps.h"
#include "analyzer/findings/sites.h"
#include "analyzer/model/model.h"
#include "analyzer/rules/hidden_sync/wording.h"

// A wait for an older step, with a newer one still running, drains nothing.
static bool drains_the_gpu(const Model *model, const Wait *wait) {
  Interval after = {wait->end, model->calls.items[wait->call].start};
  return 2 * intervals_overlap(model->busy, after) <= length_of(after);
}

static Indexes collect(const Analysis *analysis, const Model *model) {
  Indexes found = {0};
  for (uint32_t i = 0; i < model->waits.count; i++) {
    const Wait *wait = &model->waits.items[i];
    const Call *next = &model->calls.items[wait->call];
    if (!wait->by_callback || !call_in_scope(next) || gap_is_claimed(analysis, wait->call) ||
        trace_stack_is_foreign(model->trace, wait->stack))
      continue;
    Traits made = stack_traits(model, wait->stack);
    if (made.toolkit == TOOLKIT_JAX && !(made.flags & TRAIT_COMPILING) && drains_the_gpu(model, wait) &&
        !gap_waits_for_outside(model, wait->call))
      ARRAY_PUSH(found, i);
  }
  return found;
}

// Keeps the waits of the lines that recur, but not each line's last: that one ends the loop.
static void keep_recurring(const Model *model, Indexes *found) {
  Sites sites = SITES(model, Tally);
  for (size_t i = 0; i < found->count; i++) {
    const Wait *wait = &model->waits.items[found->items[i]];
    sites_count_at(&sites, trace_site(model->trace, wait->stack), wait->call);
  }
  size_t kept = 0;
  for (size_t i = 0; i < found->count; i++) {
    const Wait *wait = &model->waits.items[found->items[i]];
    const Tally *tally = sites_find_at(&sites, trace_site(model->trace, wait->stack));
    if (tally_recurs(model, tally) && wait->call != tally->last) found->items[kept++] = found->items[i];
  }
  found->count = kept;
  sites_free(&sites);
}

void find_waits_for_results(Analysis *analysis, const Model *model) {
  if (!model->callbacks.count) return;
  Indexes found = collect(analysis, model);
  keep_recurring(model, &found);
  Finding *finding = finding_start(analysis, "readback");
  finding->is_common = finding->yields_as_note = true;
  Interval loop = {INT64_MAX, 0};
  for (size_t i = 0; i < found.count; i++) {
    const Wait *wait = &model->waits.items[found.items[i]];
    loop =
        (Interval){earlier(loop.start, wait->start), later(loop.end, model->calls.items[wait->call].start)};
    finding_add(finding, wait->stack, (Interval){wait->start, wait->end});
    finding_claim_gap(finding, wait->call);
    edit_no_callback_wake(&finding->edits, wait->call);
  }
  Turns turns = {.gpu = found.count ? intervals_overlap(model->busy, loop) : 0};
  for (uint32_t call = found.count ? model->waits.items[found.items[0]].call : 0;
       call && model->calls.items[call].start <= loop.end; call = call_next(model, call))
    turns_add_host_work(&turns, analysis, model, call);
  if (finding->count && !host_work_is_the_cause(&turns)) {
    result_waits_describe(finding, turns.gpu, length_of(loop) - turns.gpu);
    finding_submit(finding);
  } else {
    finding_discard(finding);
  }
  free(found.items);
}
