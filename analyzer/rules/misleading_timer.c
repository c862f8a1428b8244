// Timers that stop while the work that they enclose is still queued or running.
#include "analyzer/findings/rule.h"
#include "analyzer/model/model.h"
#include "analyzer/rules/misleading_timer/timers.h"
#include "analyzer/rules/misleading_timer/wording.h"
#include "analyzer/util/hash.h"

// How much of the work a timer must miss. One that runs once has no second reading to confirm it.
#define LEAST_MISSED (20 * MICROSECOND)
#define LEAST_MISSED_ONCE (500 * MICROSECOND)
#define LEAST_RATIO 1.5

enum { MAX_READINGS = 10000, MANY_READINGS = 20 };

// All timers that stop at one line.
typedef struct {
  TimerLines lines;
  uint32_t stack;
  ARRAY(Reading) wrong;
} Culprit;

typedef ARRAY(Culprit) Culprits;

static bool misleads(const Reading *reading, bool once) {
  int64_t measured = length_of(reading->timed);
  return reading->gpu.end > reading->timed.end && (double)reading->work_ns > LEAST_RATIO * (double)measured &&
         reading->work_ns - measured >= (once ? LEAST_MISSED_ONCE : LEAST_MISSED);
}

// A pair of events around all its work times that work, so the clock is there for the launches alone.
static bool has_events_inside(const Model *model, const Reading *reading) {
  const uint32_t *calls = model->threads.items[reading->thread].calls.items;
  size_t first = thread_position(model, reading->thread, reading->timed.start),
         end = thread_position(model, reading->thread, reading->timed.end);
  if (first + 2 >= end) return false;
  const Call *start = &model->calls.items[calls[first]], *stop = &model->calls.items[calls[end - 1]];
  return start->kind == KIND_EVENT_RECORD && stop->kind == KIND_EVENT_RECORD &&
         start->object != stop->object && start->stream == stop->stream &&
         call_site(model, calls[first]) != call_site(model, calls[first + 1]) &&
         call_site(model, calls[end - 1]) != call_site(model, calls[end - 2]);
}

// Adds the timer's wrong readings, if most are.
static void check_timer(const Timers *timers, Timer timer, Culprit *culprit) {
  const Place *places = timers->reads.places.items;
  size_t before = culprit->wrong.count, stops = 0, readings = 0, with_work = 0, throttled = 0;
  int64_t started = 0;
  for (size_t i = places[timer.start].first;
       i < timers->reads.reads.count && stops < places[timer.stop].count && readings < MAX_READINGS; i++) {
    const Read *read = &timers->reads.reads.items[i];
    if (read->place == timer.start) started = read->time;
    if (read->place != timer.stop) continue;
    stops++;
    if (!started || !intervals_overlap(&timers->model->host_scope, (Interval){started, read->time}) ||
        model_pauses_between(timers->model, started, read->time))
      continue;
    readings++;
    Reading reading = {.timed = {started, read->time}, .thread = read->thread};
    Activity activity = timers_activity(timers, read->thread, reading.timed);
    // Work queued earlier may delay this work, but is not what the timer is about.
    reading.work_ns = earlier(activity.busy_ns, length_of(activity.gpu));
    reading.gpu = activity.gpu;
    with_work += activity.work > 0;
    if (misleads(&reading, places[timer.stop].count == 1) && !has_events_inside(timers->model, &reading))
      ARRAY_PUSH(culprit->wrong, reading);
    else
      throttled += activity.queue_was_full;
    started = 0;
  }
  // A full queue makes the launches keep pace with the GPU. That hides the fault, once it has shown for long.
  if (culprit->wrong.count - before >= MANY_READINGS) with_work -= throttled;
  if (2 * (culprit->wrong.count - before) <= with_work) culprit->wrong.count = before;
}

static Culprits find_culprits(const Model *model, const Timers *timers) {
  Culprits culprits = {0};
  Map index_by_line = {0};
  for (size_t i = 0; i < timers->timers.count; i++) {
    Timer timer = timers->timers.items[i];
    Culprit culprit = {.stack = timers->reads.places.items[timer.stop].stack};
    if (!timer_lines(model, timers->reads.places.items[timer.start].stack, culprit.stack, &culprit.lines))
      continue;
    const Frame *stop = &culprit.lines.stop;
    int64_t *index =
        map_slot(&index_by_line, hash_mix(hash_text(stop->file), stop->line ? stop->line : stop->address));
    if (!*index) {
      ARRAY_PUSH(culprits, culprit);
      *index = (int64_t)culprits.count;
    }
    check_timer(timers, timer, &culprits.items[*index - 1]);
  }
  map_free(&index_by_line);
  return culprits;
}

static Toolkit toolkit_of(const Model *model, const Reading *reading) {
  const Indexes *calls = &model->threads.items[reading->thread].calls;
  size_t position = thread_position(model, reading->thread, reading->timed.end);
  Toolkit toolkit = position ? call_traits(model, calls->items[position - 1]).toolkit : TOOLKIT_CUDA;
  return toolkit;
}

static int by_work(const void *a, const void *b) {
  return COMPARE(((const Reading *)a)->work_ns, ((const Reading *)b)->work_ns);
}

static void report(Analysis *analysis, const Model *model, Culprit *culprit) {
  Finding *finding = finding_start(analysis, "no-sync");
  Durations measured = {0};
  Reading first = culprit->wrong.items[0];
  for (size_t i = 0; i < culprit->wrong.count; i++) {
    finding_add(finding, culprit->stack, culprit->wrong.items[i].timed);
    ARRAY_PUSH(measured, length_of(culprit->wrong.items[i].timed));
  }
  ARRAY_SORT(culprit->wrong, by_work);
  int64_t measured_ns = median_of(&measured),
          work_ns = culprit->wrong.items[culprit->wrong.count / 2].work_ns;
  finding->weighing = WEIGH_FINDING;
  finding->wrong_results = true;
  finding->frame = culprit->lines.stop;
  finding_relate_frame(finding, "timer started here", &culprit->lines.start);
  timer_describe(finding, toolkit_of(model, &first), &first, measured_ns, work_ns);
  finding_submit(finding);
  free(measured.items);
}

static void run(Analysis *analysis, const Model *model) {
  Timers timers = timers_find(model);
  Culprits culprits = find_culprits(model, &timers);
  for (size_t i = 0; i < culprits.count; i++) {
    if (culprits.items[i].wrong.count) report(analysis, model, &culprits.items[i]);
    free(culprits.items[i].wrong.items);
  }
  free(culprits.items);
  timers_free(&timers);
}

const Rule misleading_timer_rule = {
    .name = "misleading-timer", .needs = NEEDS_GPU_TIMES | NEEDS_CLOCK_READS, .run = run};
