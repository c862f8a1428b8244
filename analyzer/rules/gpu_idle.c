// The GPU waits for host work that no other rule explains.

#include "analyzer/findings/host_gaps.h"
#include "analyzer/findings/sites.h"
#include "analyzer/rules/gpu_idle/wording.h"

// A line's gaps count only up to the length that this many of them reach: longer ones do not repeat.
enum { LEAST_REPEATS = 3 };

typedef struct {
  Tally tally;
  int64_t longest[LEAST_REPEATS];  // longest first
  int64_t by_cause[CAUSES];
  Cause cause;
} GapSite;

typedef struct {
  Analysis *analysis;
  const Model *model;
  Sites sites;
  ARRAY(Gap) gaps;
} Gaps;

static void count_gap(Gaps *gaps, uint32_t index, const HostWork *work) {
  static const Cause CAUSE_OF[WAIT_KINDS] = {
      [WAIT_SLEEP] = SLEEPING, [WAIT_THREAD] = LOADER,    [WAIT_GIL] = GIL,      [WAIT_SOCKET] = READING,
      [WAIT_PIPE] = LOADER,    [WAIT_TERMINAL] = READING, [WAIT_FILE] = READING, [WAIT_POLL] = LOADER};
  GapSite *site = sites_count(&gaps->sites, index);

  site->by_cause[COMPUTING] += work->total;
  for (int kind = 0; kind < WAIT_KINDS; kind++) {
    site->by_cause[CAUSE_OF[kind]] += work->waited[kind];
    site->by_cause[COMPUTING] -= work->waited[kind];
  }
  for (Cause cause = 0; cause < CAUSES; cause++)
    if (site->by_cause[cause] > site->by_cause[site->cause]) site->cause = cause;
  int64_t length = work->total;
  for (int i = 0; i < LEAST_REPEATS; i++) {
    int64_t shorter = earlier(length, site->longest[i]);
    site->longest[i] = later(length, site->longest[i]);
    length = shorter;
  }
}

// Where other threads keep launching, this one is more likely behind them in the driver than at work.
static bool has_a_lull(const Model *model, const Call *call, Interval gap, int64_t least) {
  const Intervals *busy = &model->devices.items[model->streams.items[call->stream].device].busy;
  int64_t lull = later(least, length_of(gap) / 8), from = gap.start;
  for (size_t at = intervals_after(busy, from); at < busy->count && busy->items[at].start < gap.end; at++) {
    if (busy->items[at].start - from >= lull) return true;
    from = busy->items[at].end;
  }
  return gap.end - from >= lull;
}

static void collect(Gaps *gaps) {
  const Model *model = gaps->model;
  // A thread that gives the GPU nothing matters only where another waits for it.
  Map awaited = {0};
  for (size_t i = 0; i < model->wakes.count; i++) {
    if (!model->wakes.items[i].blocked_ns) continue;
    map_slot(&awaited, model->wakes.items[i].by_call);
    map_slot(&awaited, model->wakes.items[i].by_gap);
  }
  for (uint32_t index = 1; index < model->calls.count; index++) {
    const Call *call = &model->calls.items[index];
    Interval when = call_gap(model, index);
    bool brief = is_brief_host_work(model, index) && !gap_is_claimed(gaps->analysis, index);
    if ((length_of(when) < LONG_GAP && !brief) || !(call->marks & MARK_RECURS) || !call_in_scope(call))
      continue;
    if (!model->threads.items[call->thread].enqueues && !map_find(&awaited, index)) continue;
    // What happened while recording was paused is unknown.
    if (intervals_overlap(&model->scope, when) < length_of(when)) continue;
    HostWork work = brief ? (HostWork){.total = length_of(when) - call_own_time(model, index, false)}
                          : host_work_before(gaps->analysis, model, index);
    int64_t idle = work.total ? earlier(work.total, idle_during(model, call, when)) : 0;
    int64_t least = (brief ? LONG_NATIVE_GAP : LONG_GAP) / 2;
    if (idle < least || !has_a_lull(model, call, when, least)) continue;
    ARRAY_PUSH(gaps->gaps, (Gap){index, work.longest_wait_stack, work.total, idle});
    count_gap(gaps, index, &work);
  }
  map_free(&awaited);
}

static const GapSite *site_with_cause(const Gaps *gaps, const Gap *gap, Cause cause) {
  const GapSite *site = sites_find(&gaps->sites, gap->call);
  return site->cause == cause && site->longest[LEAST_REPEATS - 1] && tally_recurs(gaps->model, &site->tally)
             ? site
             : NULL;
}

static void report(const Gaps *gaps, Cause cause) {
  static const char *const NAMES[CAUSES] = {"host-work", "sleep", "input", "slow-producer", "gil"};
  const Model *model = gaps->model;
  Finding *finding = finding_start(gaps->analysis, NAMES[cause]);
  finding->is_common = true;
  Gap sum = {0};
  for (size_t i = 0; i < gaps->gaps.count; i++) {
    const Gap *gap = &gaps->gaps.items[i];
    const GapSite *site = site_with_cause(gaps, gap, cause);
    if (!site) continue;
    const Call *call = &model->calls.items[gap->call];
    int64_t work = earlier(gap->work, site->longest[LEAST_REPEATS - 1]);
    finding_add(finding, call->blamed_stack, (Interval){call->start - earlier(work, gap->idle), call->start});
    if (gap->work < 2 * work) finding_claim_gap(finding, gap->call);
    edit_shorten_gap(&finding->edits, gap->call, work);
    sum.work += work;
    sum.idle += earlier(work, gap->idle);
  }
  uint32_t stack = finding_stack(finding);
  const Gap *example = NULL;
  for (size_t i = 0; i < gaps->gaps.count && finding->count; i++) {
    const Gap *gap = &gaps->gaps.items[i];
    if (!example || model->calls.items[gap->call].blamed_stack == stack) example = gap;
  }
  if (example) idle_describe(finding, model, cause, example, &sum);
  finding_submit(finding);
}

static void run(Analysis *analysis, const Model *model) {
  if (!model_computes(model)) return;
  Gaps gaps = {.analysis = analysis, .model = model, .sites = SITES(model, GapSite)};
  collect(&gaps);
  for (Cause cause = CAUSES; cause-- > 0;) report(&gaps, cause);
  sites_free(&gaps.sites);
  free(gaps.gaps.items);
}

const Rule gpu_idle_rule = {"gpu-idle", NEEDS_GPU_TIMES, run};
