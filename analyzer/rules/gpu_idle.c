// The GPU waits for host work that no other rule explains.

#include "analyzer/findings/host_gaps.h"
#include "analyzer/findings/sites.h"
#include "analyzer/rules/gpu_idle/interruptions.h"
#include "analyzer/rules/gpu_idle/sampled.h"
#include "analyzer/rules/gpu_idle/wording.h"

typedef struct {
  Tally tally;
  Longest longest;
  int64_t total, by_cause[CAUSES];
  GapSamples sampled;  // with the stacks of its latest gap that has any
  Cause cause;
} GapSite;

typedef struct {
  Analysis *analysis;
  const Model *model;
  Sites sites;
  Sampled sampled;
  ARRAY(Gap) gaps;
} Gaps;

// Under one line of the user's, a library may have gaps of several causes, and threads of its own.
static uint64_t place_of(const Model *model, uint32_t call) {
  if (call_is_delegated(model, call)) return UINT64_C(1) << 63 | model->calls.items[call].thread;
  const ResolvedStack *stack = trace_resolve(model->trace, model->calls.items[call].blamed_stack);
  return (uint64_t)stack->library_site << 32 | stack->site;
}

// A stack that was read in part may lack the user's line.
static uint32_t more_telling(const Model *model, uint32_t stack, uint32_t other) {
  return stack && !(other && trace_stack_is_foreign(model->trace, stack)) ? stack : other;
}

static void count_samples(Gaps *gaps, GapSite *site, uint32_t call) {
  GapSamples samples = gap_samples(&gaps->sampled, call);
  for (Cause cause = 0; cause < CAUSES; cause++) {
    site->sampled.time[cause] += samples.time[cause];
    site->sampled.stacks[cause] =
        more_telling(gaps->model, samples.stacks[cause], site->sampled.stacks[cause]);
  }
}

static Cause main_cause(const GapSite *site) {
  Cause best = COMPUTING;
  for (Cause cause = 0; cause < CAUSES; cause++)
    if (site->by_cause[cause] > site->by_cause[best]) best = cause;
  // However a rank waits for others, by spinning, sleeping or on a socket, the cause is the same.
  if (2 * site->sampled.time[EXCHANGING] > site->total) return EXCHANGING;
  // A loader that reads files on this thread has the same fix as one that computes.
  if (best > READING && !site->sampled.time[REMEDIED]) return best;
  Cause sampled = COMPUTING;
  for (Cause cause = 0; cause < CAUSES; cause++)
    if (site->sampled.time[cause] > site->sampled.time[sampled]) sampled = cause;
  return best == COMPUTING || sampled == LOADING || (sampled == REMEDIED && best == PRODUCER) ? sampled
                                                                                              : best;
}

static void count_gap(Gaps *gaps, uint32_t index, const HostWork *work) {
  static const Cause CAUSE_OF[WAIT_KINDS] = {
      [WAIT_SLEEP] = SLEEPING, [WAIT_THREAD] = PRODUCER,  [WAIT_GIL] = GIL,      [WAIT_SOCKET] = READING,
      [WAIT_PIPE] = PRODUCER,  [WAIT_TERMINAL] = READING, [WAIT_FILE] = READING, [WAIT_POLL] = PRODUCER};
  GapSite *site = sites_count_at(&gaps->sites, place_of(gaps->model, index), index);
  count_samples(gaps, site, index);

  site->total += work->total;
  site->by_cause[COMPUTING] += work->total;
  for (int kind = 0; kind < WAIT_KINDS; kind++) {
    site->by_cause[CAUSE_OF[kind]] += work->waited[kind];
    site->by_cause[COMPUTING] -= work->waited[kind];
  }
  site->cause = main_cause(site);
  longest_add(&site->longest, work->total);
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
    ARRAY_PUSH(gaps->gaps, (Gap){index, 0, work.longest_wait_stack, work.total, idle});
    count_gap(gaps, index, &work);
  }
  map_free(&awaited);
}

static const GapSite *site_with_cause(const Gaps *gaps, const Gap *gap, Cause cause) {
  const GapSite *site = sites_find_at(&gaps->sites, place_of(gaps->model, gap->call));
  return site->cause == cause && longest_repeating(&site->longest) && tally_recurs(gaps->model, &site->tally)
             ? site
             : NULL;
}

// The line that takes the gap's time. Short gaps often have no sample, and then are like their line's others.
static uint32_t culprit(Gaps *gaps, const Gap *gap, const GapSite *site) {
  if (site->cause >= SLEEPING && site->cause != GIL)
    return trace_stack_is_foreign(gaps->model->trace, gap->wait_stack) ? 0 : gap->wait_stack;
  return more_telling(gaps->model, gap_samples(&gaps->sampled, gap->call).stacks[site->cause],
                      site->sampled.stacks[site->cause]);
}

static void report(Gaps *gaps, Cause cause) {
  const Model *model = gaps->model;
  Finding *finding = finding_start(gaps->analysis, idle_cause_name(cause));
  finding->is_common = true;
  Gap sum = {0};
  Map examples = {0};  // by stack
  for (Gap *gap = gaps->gaps.items; gap < ARRAY_END(gaps->gaps); gap++) {
    const GapSite *site = site_with_cause(gaps, gap, cause);
    if (!site) continue;
    const Call *call = &model->calls.items[gap->call];
    int64_t work = earlier(gap->work, longest_repeating(&site->longest));
    gap->stack = culprit(gaps, gap, site);
    uint32_t stack = gap->stack ? gap->stack : call->blamed_stack;
    *map_slot(&examples, stack) = gap - gaps->gaps.items;
    finding_add_at(finding, gap->call, stack,
                   (Interval){call->start - earlier(work, gap->idle), call->start});
    if (cause == LOADING) finding_was(finding, "gpu-idle", idle_cause_name(READING), gap->call);
    if (cause == REMEDIED || cause == EXCHANGING)
      finding_was(finding, "gpu-idle", idle_cause_name(PRODUCER), gap->call);
    if (cause == EXCHANGING) finding_was(finding, "gpu-idle", idle_cause_name(READING), gap->call);
    if (cause == EXCHANGING) finding_was(finding, "gpu-idle", idle_cause_name(SLEEPING), gap->call);
    if (cause == GIL) finding_was(finding, "gpu-idle", idle_cause_name(COMPUTING), gap->call);
    if (gap->work < 2 * work) finding_claim_gap(finding, gap->call);
    edit_shorten_gap(&finding->edits, gap->call, work);
    sum.work += work;
    sum.idle += earlier(work, gap->idle);
  }
  if (finding->count)
    idle_describe(finding, model, cause, &gaps->gaps.items[*map_slot(&examples, finding_stack(finding))],
                  &sum);
  finding_submit(finding);
  map_free(&examples);
}

static void run(Analysis *analysis, const Model *model) {
  if (!model_computes(model)) return;
  Gaps gaps = {.analysis = analysis, .model = model, .sites = SITES(model, GapSite), .sampled.model = model};
  collect(&gaps);
  for (Cause cause = CAUSES; cause-- > 0;) report(&gaps, cause);
  sites_free(&gaps.sites);
  free(gaps.gaps.items);
  map_free(&gaps.sampled.has_remedy);
}

const Rule gpu_idle_rule = {
    .name = "gpu-idle", .needs = NEEDS_GPU_TIMES, .run = find_interruptions, .run_on_rest = run};
