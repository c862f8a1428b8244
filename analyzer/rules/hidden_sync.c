// Blocking calls that drain the GPU again and again, so that host and GPU take turns instead of overlapping.
#include "analyzer/findings/advice.h"
#include "analyzer/findings/host_gaps.h"
#include "analyzer/findings/sites.h"
#include "analyzer/model/clock_reads.h"
#include "analyzer/model/shared_memory.h"
#include "analyzer/rules/hidden_sync/device_wide.h"
#include "analyzer/rules/hidden_sync/result_waits.h"
#include "analyzer/rules/hidden_sync/wording.h"

enum { SMALL_BYTES = 64 << 10, MOST_COMPARED_SITES = 32 };
static const int64_t ASYNC_COPY_COST = 3 * MICROSECOND;

typedef struct {
  Tally tally;
  uint32_t sample;          // a call from the middle of its run
  uint64_t timed, answers;  // calls that a timer's reading follows, or a wait for the next request
  uint32_t newest_stream;
  uint64_t new_streams;
  int64_t last_host;  // Turn.host of its latest turn
  bool reads_back, removable, orders_streams;
} SyncSite;

typedef struct {
  Analysis *analysis;
  const Model *model;
  Sites sites;
  Indexes syncs;
  Map reads_before;  // by call: how often its gap read the clock
} Syncs;

static void count_clock_reads(Syncs *syncs) {
  enum { NO_TIMER = 1000 };
  const Model *model = syncs->model;
  ClockReads reads = clock_reads_load(model);
  for (size_t i = 0; i < reads.count; i++) {
    const ClockRead *read = &reads.items[i];
    size_t position = thread_position(model, read->thread, read->time);
    uint32_t before = position ? model->threads.items[read->thread].calls.items[position - 1] : 0;
    if (call_synchronizes(&model->calls.items[before]))
      *map_slot(&syncs->reads_before, before) += read->after_skips ? NO_TIMER : 1;
  }
  free(reads.items);
}

// A few plain reads are a benchmark that stops and starts its timer. Many are a busy loop. With real work
// beside them, the loop is more than a benchmark.
static bool timer_follows(const Syncs *syncs, uint32_t call) {
  const int64_t *reads = map_find(&syncs->reads_before, call);
  return reads && *reads <= 3 &&
         !host_work_before(syncs->analysis, syncs->model, call_next(syncs->model, call)).total;
}

// Whether the thread waits for its next request before it launches again.
static bool request_follows(const Model *model, uint32_t call) {
  enum { LOOK_AHEAD = 16 };
  for (int step = 0; step < LOOK_AHEAD && (call = call_next(model, call)); step++) {
    if (gap_waits_for_outside(model, call)) return true;
    if (call_launches(&model->calls.items[call])) break;
  }
  return false;
}

static Form form_of(const Model *model, const Call *call) {
  const Call *previous = &model->calls.items[call->previous];
  const Call *copy = call->kind == KIND_COPY ? call : previous;
  if (copy->kind != KIND_COPY ||
      (copy != call && copy->blamed_stack &&
       call_site(model, call->previous) != trace_site(model->trace, call->blamed_stack)))
    return EXPLICIT_SYNC;
  return memory_is_on_host(call_destination_memory(copy)) && call_extra(model, copy)->bytes <= SMALL_BYTES
             ? READBACK
             : BLOCKING_COPY;
}

// Waiting for an old event, with newer work still queued, bounds the queue and drains nothing.
static bool waits_for_newest_work(const Model *model, const Call *call) {
  if (call->kind != KIND_EVENT_SYNC && call->kind != KIND_EVENT_QUERY) return true;
  const Op *op = &model->ops.items[model->ops.items[call->awaited].next];
  for (int step = 0; step < 8 && op->call && model->calls.items[op->call].start < call->start; step++) {
    if (op_is_work(op)) return false;
    op = &model->ops.items[op->next];
  }
  return true;
}

static bool is_candidate(const Syncs *syncs, uint32_t index) {
  const Model *model = syncs->model;
  const Call *call = &model->calls.items[index];
  bool asks_to_wait = is_sync(call->kind) || call->kind == KIND_COPY || (call->marks & MARK_POLLING);
  // A thread that only collects results has nothing to enqueue meanwhile.
  return asks_to_wait && call_synchronizes(call) && call_in_scope(call) &&
         !call_is_claimed(syncs->analysis, index) && model->threads.items[call->thread].enqueues &&
         waits_for_newest_work(model, call);
}

static void collect(Syncs *syncs) {
  const Model *model = syncs->model;
  for (uint32_t index = 1; index < model->calls.count; index++)
    if (is_candidate(syncs, index)) ARRAY_PUSH(syncs->syncs, index);
  if (!syncs->syncs.count) return;
  count_clock_reads(syncs);
  for (size_t i = 0; i < syncs->syncs.count; i++) {
    uint32_t index = syncs->syncs.items[i];
    SyncSite *site = sites_count(&syncs->sites, index);
    site->timed += timer_follows(syncs, index) && form_of(model, &model->calls.items[index]) == EXPLICIT_SYNC;
    site->reads_back |= form_of(model, &model->calls.items[index]) == READBACK;
    site->answers += request_follows(model, index);
    uint32_t stream = model->ops.items[model->calls.items[index].awaited].stream;
    site->new_streams += stream > site->newest_stream;
    site->newest_stream = (uint32_t)later(site->newest_stream, stream);
    if (!(site->tally.count & (site->tally.count - 1))) site->sample = index;
  }
}

// A sync is there for a reason where it stops a timer or completes an answer.
static void judge_sites(Syncs *syncs) {
  size_t compared = 0;
  for (size_t i = 0; i < syncs->sites.records.count; i++) {
    SyncSite *site = (SyncSite *)syncs->sites.records.items[i];
    site->removable =
        tally_recurs(syncs->model, &site->tally) && 2 * (site->timed + site->answers) < site->tally.count;
    // A new stream for each task says nothing about whether tasks may run together.
    site->orders_streams = !site->removable || 2 * site->new_streams > site->tally.count ||
                           compared++ >= MOST_COMPARED_SITES ||
                           streams_share_memory(syncs->model, site->sample);
  }
}

static void add_host_time(const Syncs *syncs, uint32_t index, Turn *turn) {
  const Call *call = &syncs->model->calls.items[index];
  int64_t gap = length_of(call_gap(syncs->model, index)), cost = call_cost_ns(syncs->model, index);
  bool repeats = call->marks & MARK_RECURS;
  turn->host += gap + cost;
  if (!repeats || gap_is_claimed(syncs->analysis, index)) turn->explained += gap;
  if (!repeats || call_is_claimed(syncs->analysis, index)) turn->explained += cost;
  turns_add_host_work(&turn->work, syncs->analysis, syncs->model, index);
}

// A free in each step, such as that of thrust::reduce's scratch memory, would wait in place of the sync.
static bool frees_each_step(const Call *call) {
  return call_frees_and_waits(call) && (call->marks & MARK_RECURS);
}

// Follows the thread from a sync to the end of its next one.
static Turn follow_turn(const Syncs *syncs, uint32_t sync) {
  const Model *model = syncs->model;
  const Call *first = &model->calls.items[sync], *call = first;
  Turn turn = {0};
  for (uint32_t index = call_next(model, sync); index; index = call_next(model, index)) {
    if (model->calls.items[index].marks & MARK_AFTER_PAUSE) break;
    call = &model->calls.items[index];
    add_host_time(syncs, index, &turn);
    if (frees_each_step(call)) continue;
    if (!turn.restart && (op_is_work(&model->ops.items[call->op]) || call_synchronizes(call)))
      turn.restart = index;
    if (call_synchronizes(call)) break;
  }
  const Op *restart = &model->ops.items[model->calls.items[turn.restart].op];
  turn.handovers = restart->call &&
                   model->streams.items[restart->stream].device != model->streams.items[first->stream].device;
  turn.ends_in_sync = call != first && call_synchronizes(call);
  turn.is_cut = !turn.ends_in_sync || !call_in_scope(call);
  Interval span = {first->end, call->end};
  turn.idle = idle_during(model, first, (Interval){span.start, restart->timed ? restart->start : span.end});
  turn.work.gpu = length_of(span) - idle_during(model, first, span);
  return turn;
}

// Without any sync, whatever the host does next would seem to overlap the loop's work. So the last one stays
// unless a usual turn and another sync follow it, and so does one before a pause that is out of scale, or
// that has another cause.
static bool must_stay(const Model *model, const SyncSite *site, uint32_t sync, const Turn *turn) {
  if (sync == site->tally.last || !turn->restart)
    return !turn->ends_in_sync || turn->host > site->last_host + site->last_host / 2;
  return (turn->explained > LONG_GAP && 5 * turn->explained > 4 * turn->host) ||
         turn->work.host_work > 10 * later(later(turn->work.gpu, call_wait_ns(model, sync)), MILLISECOND);
}

static void count_sync(Finding *finding, const Model *model, uint32_t index) {
  const Call *call = &model->calls.items[index];
  // A framework's read is a copy and then a sync, and counts once.
  bool follows_copy = !call->op && call_waits_for_own_op(&model->calls.items[call->previous]);
  if (!follows_copy) finding_add_call(finding, index);
  finding_claim_call(finding, index);
}

static void lift_frees_after(Finding *finding, const Model *model, uint32_t sync) {
  for (uint32_t index = call_next(model, sync); index; index = call_next(model, index)) {
    const Call *call = &model->calls.items[index];
    if (!call_synchronizes(call)) continue;
    if (!frees_each_step(call)) return;
    edit_defer_wait(&finding->edits, index);
    if (call_site(model, index) == call_site(model, sync)) edit_call_cost(&finding->edits, index, 0);
  }
}

static void remove_sync(Finding *finding, const Model *model, uint32_t index, const SyncSite *site,
                        const Turn *turn) {
  const Call *call = &model->calls.items[index];
  // Overlap hides no more host work than there is GPU work.
  for (uint32_t idle = turn->restart; idle > index; idle = model->calls.items[idle].previous)
    if (length_of(call_gap(model, idle)) < LONG_GAP + 2 * later(turn->work.gpu, call_wait_ns(model, index)))
      finding_claim_gap(finding, idle);

  if (site->orders_streams)
    edit_defer_wait(&finding->edits, index);
  else
    edit_no_wait(&finding->edits, index);
  edit_call_cost(&finding->edits, index, call->op ? ASYNC_COPY_COST : 0);
  if (model->kind_counts[KIND_FREE_DEVICE] || model->kind_counts[KIND_FREE_PINNED])
    lift_frees_after(finding, model, index);
}

static void describe(Finding *finding, const Syncs *syncs, const Turn *turns) {
  const Model *model = syncs->model;
  uint32_t stack = finding_stack(finding), example = 0;
  for (size_t i = 0;
       i < syncs->syncs.count && (!example || model->calls.items[example].blamed_stack != stack); i++)
    example = syncs->syncs.items[i];
  const SyncSite *site = sites_find(&syncs->sites, example);
  bool in_helper = trace_resolve(model->trace, stack)->innermost_site != trace_site(model->trace, stack);
  Form form = site->reads_back && !in_helper ? READBACK : form_of(model, &model->calls.items[example]);

  syncs_describe(finding, model, example, form, turns);
}

// The turns of several threads overlap.
static void count_once(const Syncs *syncs, Turn *turns) {
  const Call *calls = syncs->model->calls.items;
  Interval span = {calls[syncs->syncs.items[0]].start, calls[syncs->syncs.items[syncs->syncs.count - 1]].end};
  int64_t busy = intervals_overlap(syncs->model->busy, span);
  turns->work.gpu = earlier(turns->work.gpu, busy);
  turns->idle = earlier(turns->idle, length_of(span) - busy);
}

// An installed package's own wait for a result. Where it uploads, the memory is its caller's to pin.
static bool is_packages(const Model *model, uint32_t index) {
  const Call *call = &model->calls.items[index];
  return !call_uploads(call->op ? call : &model->calls.items[call->previous]) &&
         stack_package_line(model, call->stack);
}

// Which syncs a finding is about. Those in packages may gain only once the program's own are gone too.
typedef enum { ALL_SYNCS, OWN_SYNCS, PACKAGES_SYNCS } Whose;

static void report(Syncs *syncs, Whose whose) {
  const Model *model = syncs->model;
  Finding *finding = finding_start(syncs->analysis, "explicit-sync");
  finding->is_common = true;
  Turn turns = {0};
  for (size_t i = 0; i < syncs->syncs.count; i++) {
    uint32_t index = syncs->syncs.items[i];
    SyncSite *site = sites_find(&syncs->sites, index);
    bool counts = whose == ALL_SYNCS || is_packages(model, index) == (whose == PACKAGES_SYNCS);
    if (!site->removable || (whose == OWN_SYNCS && !counts) || call_is_claimed(syncs->analysis, index))
      continue;
    Turn turn = follow_turn(syncs, index);
    if (index != site->tally.last && !turn.is_cut) {
      site->last_host = turn.host;
      turns.work.host_work += turn.work.host_work;
      turns.work.host_work_on_input += turn.work.host_work_on_input;
      turns.work.gpu += turn.work.gpu;
    }
    if (counts) count_sync(finding, model, index);
    if (must_stay(model, site, index, &turn)) continue;
    remove_sync(finding, model, index, site, &turn);
    turns.idle += turn.idle;
    turns.handovers += turn.handovers;
  }
  if (!syncs->syncs.count || !finding->count || !finding->edits.count ||
      host_work_is_the_cause(&turns.work)) {
    finding_discard(finding);
    return;
  }
  // Where overlap would gain little, the host work that the GPU waits for may be worth a finding.
  finding->yields_as_note = whose == OWN_SYNCS || 2 * turns.work.host_work > turns.idle;
  count_once(syncs, &turns);
  describe(finding, syncs, &turns);
  if (whose == PACKAGES_SYNCS && !finding_remedy(finding, finding_stack(finding), FOR_READBACKS))
    finding_unfixable_in_package(finding);
  finding_submit(finding);
}

static void find_blocking_calls(Analysis *analysis, const Model *model) {
  Syncs syncs = {.analysis = analysis, .model = model, .sites = SITES(model, SyncSite)};
  collect(&syncs);
  judge_sites(&syncs);
  bool in_packages = false;
  for (size_t i = 0; i < syncs.syncs.count && !in_packages; i++)
    in_packages = ((const SyncSite *)sites_find(&syncs.sites, syncs.syncs.items[i]))->removable &&
                  is_packages(model, syncs.syncs.items[i]);
  report(&syncs, in_packages ? OWN_SYNCS : ALL_SYNCS);
  if (in_packages) report(&syncs, PACKAGES_SYNCS);
  sites_free(&syncs.sites);
  free(syncs.syncs.items);
  map_free(&syncs.reads_before);
}

static void run(Analysis *analysis, const Model *model) {
  find_blocking_calls(analysis, model);
  find_waits_for_results(analysis, model);
}

const Rule hidden_sync_rule = {
    .name = "hidden-sync", .needs = NEEDS_GPU_TIMES, .run = find_device_wide_syncs, .run_on_rest = run};
