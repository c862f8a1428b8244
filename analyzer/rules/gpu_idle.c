// The GPU waits for host work that no other rule explains.
#include <string.h>

#include "analyzer/findings/host_gaps.h"
#include "analyzer/findings/sites.h"

// A line's gaps count only up to the length that this many of them reach: longer ones do not repeat.
enum { LEAST_REPEATS = 3 };

typedef enum { COMPUTING, SLEEPING, READING, LOADER, GIL, CAUSES } Cause;

typedef struct {
  Tally tally;
  int64_t longest[LEAST_REPEATS];  // after the start-up, longest first
  int64_t by_cause[CAUSES];
  Cause cause;
} GapSite;

typedef struct {
  uint32_t call;  // that ends it
  uint32_t wait_stack;
  int64_t work, idle;
} Gap;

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
  if (gaps->model->calls.items[index].start <= gaps->model->warm) return;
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
    if ((length_of(when) < LONG_GAP && !brief) || !(call->marks & MARK_REPEATS) || !call_in_scope(call))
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

static void describe(Finding *finding, const Model *model, Cause cause, const Gap *example, const Gap *sum) {
  static const char *const DOING[CAUSES] = {"computes", "sleeps or waits", "reads input",
                                            "waits for another thread or process", "waits for Python's GIL"};
  static const char *const FIXES[CAUSES] = {
      "Do that work ahead of time on other threads or processes, so that the next piece is ready when the "
      "GPU is; or move it to the GPU.",
      "Take that wait off the thread that feeds the GPU: fetch the next pieces ahead of time on other "
      "threads.",
      "Read ahead on other threads, so that the next piece is in memory when the GPU is ready for it.",
      "Make the producer keep up: give it more workers and a deeper queue (in a DataLoader: num_workers, "
      "prefetch_factor, persistent_workers), or less work for each item.",
      "Move the other threads' Python work into processes, so that this thread can launch without waiting "
      "for the GIL."};
  int64_t count = (int64_t)finding->count;
  uint32_t after = model->calls.items[model->calls.items[example->call].previous].blamed_stack;
  Phrase from = place_text(model, after),
         to = place_text(model, model->calls.items[example->call].blamed_stack);
  bool one_line = strcmp(from.text, to.text) == 0;
  finding_summary(finding, "The GPU sat idle for %s, %s times, while the host %s for %s between %s %s %s.",
                  human_duration(sum->idle / count).text, human_count(count).text, DOING[cause],
                  human_duration(sum->work / count).text, one_line ? "two CUDA calls" : from.text,
                  one_line ? "at" : "and", to.text);
  finding_fix(finding, "%s", FIXES[cause]);
  evidence_seconds(finding, "host_work_s", sum->work);
  evidence_seconds(finding, "gpu_idle_s", sum->idle);
  if (!one_line) finding_relate(finding, "the last CUDA call before the gap", after);
  if (cause != COMPUTING) finding_relate(finding, "where the host waits", example->wait_stack);
  finding_relate_other_sites(finding, "also ends such a gap");
  picture_timeline(finding, "The GPU waits for the host");
}

static const GapSite *site_with_cause(const Gaps *gaps, const Gap *gap, Cause cause) {
  const GapSite *site = sites_find(&gaps->sites, gap->call);
  return site->cause == cause && site->longest[LEAST_REPEATS - 1] && tally_is_habit(gaps->model, &site->tally)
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
  if (example) describe(finding, model, cause, example, &sum);
  finding_submit(finding);
}

static void run(Analysis *analysis, const Model *model) {
  if (!model->last_launch) return;
  Gaps gaps = {.analysis = analysis, .model = model, .sites = SITES(model, GapSite)};
  collect(&gaps);
  for (Cause cause = CAUSES; cause-- > 0;) report(&gaps, cause);
  sites_free(&gaps.sites);
  free(gaps.gaps.items);
}

const Rule gpu_idle_rule = {"gpu-idle", NEEDS_GPU_TIMES, run};
