#include "preload/recorder/schedule.h"

#include "preload/base/options.h"
#include "preload/base/time.h"
#include "preload/recorder/history.h"
#include "preload/recorder/steering.h"
#include "preload/recorder/timing.h"
#include "preload/recorder/usual.h"

#define TICK_NS (40 * NS_PER_MS)
#define NOTICEABLE_NS (10 * NS_PER_MS)

// A stretch holds a few whole steps, besides the two that its ends cut.
enum { STRETCH_BEATS = 7, MOST_LAUNCHES = 400000 };
#define SHORTEST_STRETCH_NS (250 * NS_PER_MS)
#define STRETCH_WITHOUT_BEAT_NS NS_PER_S
#define LONGEST_STRETCH_NS (120 * NS_PER_S)
#define SILENCE_NS (10 * NS_PER_S)

// By default, long steps make the windows rarer, so that they take a fixed part of the time at most.
#define USUAL_PERIOD_NS (20 * NS_PER_S)
enum { PERIOD_PER_WINDOW = 40 };

// Further windows are paid from credits that grow with time. Slow steps have their own, which looks at young
// loops cannot spend.
#define MOST_CREDIT_NS (3 * NS_PER_S)
#define YOUNG_PERIOD_NS NS_PER_S
#define WARM_UP_NS (400 * NS_PER_MS)
#define LOOPLESS_WAIT_NS (3 * NS_PER_S)
enum { TIME_PER_CREDIT = 100 };
// So many may overdraw it for nothing. Otherwise a window on a slow warm-up would leave none for the real
// steps.
enum { PARDONS = 3 };

typedef struct {
  int64_t due_ns;  // 0 while no window is asked for
  int64_t credit_ns;
  int pardons;
} Extra;

enum { FOR_SLOW_STEPS, FOR_YOUNG_LOOP, EXTRAS };

static Extra extras[EXTRAS] = {[FOR_SLOW_STEPS] = {.credit_ns = MOST_CREDIT_NS},
                               [FOR_YOUNG_LOOP] = {.credit_ns = MOST_CREDIT_NS, .pardons = PARDONS}};

static struct {
  int64_t start_ns;  // 0 while there is none
  int64_t worked_ns;
  uint64_t beats, launches;
  Extra *payer;  // NULL for a periodic window
  bool is_usual;
} stretch;

static int64_t last_tick_ns, loop_began_ns;
static int64_t due_ns;
static int64_t closed_ns;  // of the latest window, until CUPTI is detached
static int64_t next_detach_ns;

// Periods count on the wall clock, so that the ranks of a job mostly open their windows together.
static int64_t next_multiple(int64_t time_ns, int64_t period_ns) {
  int64_t earliest_ns = time_ns + realtime_offset_ns() + period_ns / 2;
  return time_ns + period_ns / 2 + period_ns - earliest_ns % period_ns;
}

static void plan_windows(int64_t time_ns, int64_t window_ns) {
  int64_t period_ns = options.every_ns ? options.every_ns : USUAL_PERIOD_NS;
  while (!options.every_ns && period_ns < PERIOD_PER_WINDOW * window_ns) period_ns *= 2;
  due_ns = next_multiple(time_ns, period_ns);
  // A young loop is looked at more often, so that a short run has several windows.
  int64_t young_ns = period_ns;
  while (young_ns > time_ns - loop_began_ns && young_ns / 2 >= YOUNG_PERIOD_NS) young_ns /= 2;
  extras[FOR_YOUNG_LOOP].due_ns = young_ns < period_ns ? next_multiple(time_ns, young_ns) : 0;
  extras[FOR_SLOW_STEPS].due_ns = 0;
}

static bool is_complete(int64_t time_ns) {
  int64_t length_ns = time_ns - stretch.start_ns;
  if (length_ns >= LONGEST_STRETCH_NS || time_ns - stretch.worked_ns >= SILENCE_NS ||
      pulse_totals().launches - stretch.launches >= MOST_LAUNCHES)
    return true;
  if (beat_slot() == NO_SLOT) return length_ns >= STRETCH_WITHOUT_BEAT_NS;
  return length_ns >= SHORTEST_STRETCH_NS && pulse_beats().count - stretch.beats >= STRETCH_BEATS;
}

static void begin_stretch(Ring *ring, int64_t time_ns, Extra *payer, bool is_usual) {
  if (options.mode == MODE_WATCH) window_look(ring, true);
  stretch.start_ns = stretch.worked_ns = options.mode == MODE_WATCH ? now_ns() : time_ns;
  stretch.beats = pulse_beats().count;
  stretch.launches = pulse_totals().launches;
  stretch.payer = payer;
  stretch.is_usual = is_usual;
}

static void pay_for_window(Extra *payer, int64_t length_ns) {
  if (length_ns >= payer->credit_ns && payer->pardons)
    payer->pardons--;
  else
    payer->credit_ns -= length_ns;
}

static void end_stretch(Ring *ring, int64_t time_ns) {
  if (stretch.is_usual) {
    record_meta(ring, "usual_from_ns", value_int(stretch.start_ns));
    record_meta(ring, "usual_to_ns", value_int(time_ns));
  }
  if (options.mode == MODE_WATCH) {
    window_look(ring, false);
    closed_ns = next_detach_ns = time_ns;
    if (stretch.payer) pay_for_window(stretch.payer, time_ns - stretch.start_ns);
    plan_windows(time_ns, time_ns - stretch.start_ns);
  }
  stretch.start_ns = 0;
}

static void follow_loop(const Pace *pace, int64_t time_ns) {
  if (pace->change == BEAT_NEW_LOOP) loop_began_ns = time_ns;
  if (pace->change != BEAT_SAME) extras[FOR_YOUNG_LOOP].due_ns = time_ns + WARM_UP_NS;
  if (pace->has_slowed) extras[FOR_SLOW_STEPS].due_ns = time_ns;
  if (pace->has_worked && !due_ns) due_ns = time_ns + LOOPLESS_WAIT_NS;
  if (options.keep_bytes) usual_follow(pace, time_ns);
}

static Extra *extra_that_is_due(int64_t time_ns, bool is_usual) {
  for (Extra *extra = extras; extra < extras + EXTRAS; extra++) {
    bool is_asked_for =
        (extra->due_ns && time_ns >= extra->due_ns) || (is_usual && extra == &extras[FOR_YOUNG_LOOP]);
    if (is_asked_for && extra->credit_ns > 0) return extra;
  }
  return NULL;
}

static void consider_stretch(Ring *ring, const Pace *pace, int64_t time_ns) {
  bool is_usual = options.keep_bytes && usual_is_outdone(pace), watches = options.mode == MODE_WATCH;
  bool is_due = watches && time_ns >= due_ns;
  Extra *payer = watches && !is_due ? extra_that_is_due(time_ns, is_usual) : NULL;
  if (watches ? !is_due && !payer : !is_usual) return;
  if (watches && !timing_attach(ring)) return;
  closed_ns = 0;
  if (is_usual) usual_take_present(pace);
  begin_stretch(ring, time_ns, payer, is_usual);
}

// It begins a tick late, so that the last calls of the window still find CUPTI on. Tries get ever rarer.
static void leave_cupti(Ring *ring, int64_t time_ns) {
  timing_follow_window(false);
  next_detach_ns = time_ns + (time_ns - closed_ns) / 4;
  // In a pause, calls are not marked as in flight.
  if (!recording_is_paused() && !timing_detach(ring)) closed_ns = 0;
  int64_t taken_ns = now_ns() - time_ns;
  if (taken_ns > NOTICEABLE_NS) history_note_tracing(taken_ns);
}

void schedule_tick(Ring *ring) {
  int64_t time_ns = now_ns(), passed_ns = time_ns - last_tick_ns;
  if (!options_want_history() || passed_ns < TICK_NS) return;
  for (Extra *extra = extras; extra < extras + EXTRAS; extra++) {
    extra->credit_ns += passed_ns / TIME_PER_CREDIT;
    if (extra->credit_ns > MOST_CREDIT_NS) extra->credit_ns = MOST_CREDIT_NS;
  }
  last_tick_ns = time_ns;
  if (closed_ns && time_ns >= next_detach_ns) leave_cupti(ring, time_ns);

  Pace pace = history_tick(ring, time_ns);
  follow_loop(&pace, time_ns);
  if (!stretch.start_ns) {
    if (pace.has_worked && !recording_is_paused()) consider_stretch(ring, &pace, time_ns);
    return;
  }
  if (pace.has_worked) stretch.worked_ns = time_ns;
  if (pace.change != BEAT_SAME) stretch.beats = pulse_beats().count;
  if (recording_is_paused() || is_complete(time_ns)) end_stretch(ring, time_ns);
}

void schedule_end(Ring *ring) {
  if (options_want_history() && last_tick_ns) history_end(ring);
}
