// Device or pinned memory that is obtained again and again.
#include "analyzer/findings/rule.h"
#include "analyzer/rules/allocation_churn/handles.h"
#include "analyzer/rules/allocation_churn/syncs.h"
#include "analyzer/rules/allocation_churn/wording.h"

// What these calls cost when the pool has its memory, and keeps it.
#define POOL_HIT (2 * MICROSECOND)
#define PLAIN_SYNC (5 * MICROSECOND)

enum { PICTURE_POINTS = 400 };

typedef struct {
  Analysis *analysis;
  const Model *model;
  Finding *finding;
  ChurnTotals totals;
  Map taken;  // calls that the fix already covers

  uint32_t first, last;
  Tally rounds;
} Churning;

static bool take(Churning *churning, uint32_t call) {
  return call && !call_is_claimed(churning->analysis, call) && !(*map_slot(&churning->taken, call))++;
}

// Without GPU times, a free's wait cannot be told from its own cost. That cost is taken to be at most twice
// the allocation's, and the wait to matter only as far as host work could have overlapped it.
static int64_t guess_release_saving(const Model *model, const Block *block) {
  int64_t host_ns = model->calls.items[block->obtained].start - model->calls.items[block->replaces].end;
  bool adjacent = model->calls.items[block->obtained].previous == block->replaces;
  return 2 * call_cost_ns(model, block->obtained) + (adjacent ? host_ns : 0);
}

static void add_release(Churning *churning, const Block *block) {
  const Model *model = churning->model;
  uint32_t call = block->replaces;
  if (!take(churning, call)) return;
  churning->totals.release_ns += call_cost_ns(model, call);
  churning->totals.wait_ns += call_wait_ns(model, call);

  if (model->calls.items[call].kind == KIND_FREE_POOL) return;
  finding_claim_call(churning->finding, call);
  if (model->timed_work_count)
    edit_remove_call(&churning->finding->edits, call);
  else
    edit_shorten_call(&churning->finding->edits, call, guess_release_saving(model, block));
}

static void add_block(Churning *churning, const Block *block) {
  const Model *model = churning->model;
  ChurnTotals *totals = &churning->totals;
  int64_t cost = call_cost_ns(model, block->obtained);
  if (!totals->costliest || cost > call_cost_ns(model, totals->costliest->obtained))
    totals->costliest = block;
  totals->blocks++;
  totals->bytes += block->bytes;
  totals->obtain_ns += cost;
  // A round is a turn from freeing to allocating, however many blocks it has.
  if (!block->replaces || block->replaces > churning->last)
    tally_add(&churning->rounds, model, block->obtained);
  totals->rounds = churning->rounds.count;
  if (!churning->first) churning->first = block->replaces ? block->replaces : block->obtained;
  churning->last = block->obtained;

  finding_add_call(churning->finding, block->obtained);
  if (block->space == SPACE_POOL)
    edit_call_cost(&churning->finding->edits, block->obtained, POOL_HIT);
  else
    edit_remove_call(&churning->finding->edits, block->obtained);
  add_release(churning, block);
}

// Calls that exist, or are slow, only because of the churn.
static void add_companions(Churning *churning) {
  const Model *model = churning->model;
  Churn churn = churning->totals.churn;
  bool pool_holds_freed = false;
  for (uint32_t index = churning->first; index <= churning->last; index++) {
    const Call *call = &model->calls.items[index];
    bool makes_stream = call->kind == KIND_STREAM_CREATE || call->kind == KIND_STREAM_DESTROY;
    bool makes_pool = call->kind == KIND_POOL_CREATE || call->kind == KIND_POOL_RELEASE;
    pool_holds_freed |= call->kind == KIND_FREE_POOL;
    if ((call->kind == KIND_VIRTUAL_MEMORY && churning->totals.costliest->space == SPACE_MAPPED) ||
        (makes_pool && churning->totals.costliest->space == SPACE_POOL) ||
        (makes_stream && churn == CHURN_POOL_PER_STREAM)) {
      if (take(churning, index)) finding_drop_call(churning->finding, index);
    } else if (is_sync(call->kind) && pool_holds_freed && churning->totals.costliest->space == SPACE_POOL) {
      pool_holds_freed = false;
      // Without GPU times, the release cannot be told from the wait before it.
      if (!model->timed_work_count || !take(churning, index)) continue;
      churning->totals.release_ns += call_cost_ns(model, index);
      edit_call_cost(&churning->finding->edits, index, PLAIN_SYNC);
      finding_claim_call(churning->finding, index);
    }
  }

  if (churn == CHURN_NO_POOL)
    churning->totals.syncs =
        churn_drop_syncs(churning->finding, churning->model, churning->first, churning->last);
}

// The line to change is the one that allocates, unless another one empties the cache.
static void locate(const Churning *churning) {
  const Model *model = churning->model;
  Finding *finding = churning->finding;
  const Block *block = churning->totals.costliest;
  uint32_t released = model->calls.items[block->replaces].blamed_stack;
  uint32_t stream_made = model->streams.items[block->stream].created_by;
  if (call_traits(churning->model, block->replaces).flags & TRAIT_EMPTIES_CACHE) {
    finding_relate(finding, "allocated again here", finding_stack(finding));
    finding->stack = released;
    return;
  }
  if (released) finding_relate(finding, "freed here", released);
  if (churning->totals.churn == CHURN_POOL_PER_STREAM && stream_made)
    finding_relate(finding, "stream created here", model->calls.items[stream_made].blamed_stack);
  finding_relate_other_sites(finding, "also allocated here");
}

static int64_t point_of(const Model *model, uint32_t call, int64_t step) {
  return earlier(PICTURE_POINTS - 1, later(0, model->calls.items[call].start - model->start) / step);
}

static void draw_memory(const Churning *churning, const Blocks *blocks) {
  const Model *model = churning->model;
  double change[PICTURE_POINTS + 1] = {0}, obtained[PICTURE_POINTS + 1] = {0};
  int64_t step = (model->end - model->start) / PICTURE_POINTS + 1;
  for (size_t i = 0; i < blocks->count; i++) {
    const Block *block = &blocks->items[i];
    if (block->space != churning->totals.costliest->space) continue;
    double megabytes = (double)block->bytes / (1 << 20);
    int64_t from = point_of(model, block->obtained, step);
    change[from] += megabytes;
    obtained[from] += megabytes;
    if (block->released) change[point_of(model, block->released, step) + 1] -= megabytes;
  }
  picture_series(churning->finding, "Memory over time", "time (s)", "MiB");
  double held = 0, total = 0;
  for (int point = 0; point < PICTURE_POINTS; point++) {
    picture_point(churning->finding, "held", to_seconds(point * step), held += change[point]);
    picture_point(churning->finding, "obtained so far", to_seconds(point * step), total += obtained[point]);
  }
}

static bool counts(Churning *churning, const Block *block) {
  return block->churn == churning->totals.churn &&
         call_in_scope(&churning->model->calls.items[block->obtained]) &&
         !(call_traits(churning->model, block->replaces).flags & TRAIT_TUNING) &&
         take(churning, block->obtained);
}

static void report(Analysis *analysis, const Model *model, const Blocks *blocks, Churn churn) {
  Finding *finding = finding_start(analysis, churn_cause(churn));
  Churning churning = {analysis, model, finding, .totals.churn = churn};
  for (size_t i = 0; i < blocks->count; i++)
    if (counts(&churning, &blocks->items[i])) add_block(&churning, &blocks->items[i]);

  if (churning.rounds.count >= LEAST_ROUNDS) {
    if (!tally_recurs(model, &churning.rounds)) finding->weighing = WEIGH_START_UP;
    finding->is_common = finding->yields_as_note = churn == CHURN_KEEPS_GROWING;
    churning.totals.traits = call_traits(model, churning.totals.costliest->obtained);
    add_companions(&churning);

    locate(&churning);
    churn_describe(finding, model, &churning.totals);
    draw_memory(&churning, blocks);
    finding_submit(finding);
  } else {
    finding_discard(finding);
  }
  map_free(&churning.taken);
}

static void run(Analysis *analysis, const Model *model) {
  Blocks blocks = blocks_collect(model);
  // Handles go first: they own whatever else happens inside them.
  find_handles_per_call(analysis, model);
  for (Churn churn = CHURN_HANDLE_PER_CALL - 1; churn > CHURN_NONE; churn--)
    report(analysis, model, &blocks, churn);
  free(blocks.items);
}

const Rule allocation_churn_rule = {.name = "allocation-churn", .run = run};
