#include "analyzer/rules/hidden_sync/device_wide.h"

#include <string.h>
#include "analyzer/findings/sites.h"
#include "analyzer/model/shared_memory.h"
#include "analyzer/rules/hidden_sync/wording.h"

enum { MOST_COMPARED_SITES = 32 };
// A thread that loses less of its time has no finding of its own.
static const double LEAST_THREAD_SHARE = 0.2;

typedef struct {
  Tally tally;
  bool is_needless;
} WideSite;

typedef struct {
  uint32_t call, own_op;
  int64_t extra;  // its wait after its thread's own work was done
} WideSync;

typedef ARRAY(WideSync) WideSyncs;

// A sync on a thread that has enqueued nothing since its last one is there to wait for the others.
static WideSyncs collect(const Analysis *analysis, const Model *model, Sites *sites) {
  WideSyncs found = {0};
  uint32_t *own_ops = allocate(model->threads.count, sizeof *own_ops);
  for (uint32_t index = 1; index < model->calls.count; index++) {
    const Call *call = &model->calls.items[index];
    uint32_t *own = &own_ops[call->thread];
    const Op *op = &model->ops.items[call->op];
    // A library thread's work is that of the thread which asked for it.
    if (op->timed && call_is_delegated(model, index))
      memset(own_ops, 0, model->threads.count * sizeof *own_ops);
    else if (op->timed && op->end > model->ops.items[*own].end)
      *own = call->op;
    if (call->kind != KIND_CONTEXT_SYNC || !*own) continue;
    int64_t extra = model->ops.items[call->awaited].end - later(call->start, model->ops.items[*own].end);
    if (extra > CLOCK_SKEW && call_in_scope(call) && !call_is_claimed(analysis, index)) {
      ARRAY_PUSH(found, (WideSync){index, *own, extra});
      sites_count(sites, index);
    }
    *own = 0;
  }
  free(own_ops);
  return found;
}

static void judge_sites(const Model *model, Sites *sites) {
  for (size_t i = 0; i < sites->records.count && i < MOST_COMPARED_SITES; i++) {
    WideSite *site = (WideSite *)sites->records.items[i];
    site->is_needless = tally_recurs(model, &site->tally) && !threads_share_memory(model, site->tally.last);
  }
}

void find_device_wide_syncs(Analysis *analysis, const Model *model) {
  if (model->threads.count <= 2 || !model->kind_counts[KIND_CONTEXT_SYNC]) return;
  Sites sites = SITES(model, WideSite);
  WideSyncs syncs = collect(analysis, model, &sites);
  judge_sites(model, &sites);
  Finding *finding = finding_start(analysis, "device-wide");
  finding->former_cause = "explicit-sync";
  finding->yields_as_note = true;
  Map lives = {0};  // by thread: the end of its latest such sync
  int64_t extra = 0, working = 0;
  for (const WideSync *sync = syncs.items; sync < ARRAY_END(syncs); sync++) {
    if (!((const WideSite *)sites_find(&sites, sync->call))->is_needless) continue;
    const Call *call = &model->calls.items[sync->call];
    int64_t *until = map_slot(&lives, call->thread);
    working += call->end - (*until ? *until : model->calls.items[model->ops.items[sync->own_op].call].start);
    *until = call->end;
    extra += sync->extra;
    finding_add_call(finding, sync->call);
    edit_wait_for_own(&finding->edits, sync->call);
  }
  // Where the other threads keep the GPU busy, the run is no shorter, but this thread's answers come sooner.
  bool delays_thread =
      extra >= analysis_threshold(analysis) && (double)extra >= LEAST_THREAD_SHARE * (double)working;
  if (delays_thread && analysis_saving(analysis, &finding->edits) < analysis_threshold(analysis)) {
    finding->weighing = WEIGH_FINDING;
    finding->edits.count = 0;
  }
  if (finding->count) device_wide_describe(finding, extra, working);
  finding_submit(finding);
  map_free(&lives);
  free(syncs.items);
  sites_free(&sites);
}
