#include "preload/recorder/schedule.h"

#include "preload/base/options.h"
#include "preload/base/time.h"
#include "preload/recorder/history.h"
#include "preload/recorder/steering.h"
#include "preload/recorder/timing.h"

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

// Further windows, for a new loop or a slow one, are paid from a credit that grows with time.
#define MOST_CREDIT_NS (3 * NS_PER_S)
#define YOUNG_PERIOD_NS NS_PER_S
#define WARM_UP_NS (400 * NS_PER_MS)
#define LOOPLESS_WAIT_NS (3 * NS_PER_S)
enum { TIME_PER_CREDIT = 100 };
// So many may overdraw it for nothing. Otherwise a window on a slow warm-up would leave none for the real
// steps.
enum { PARDONS = 3 };

static const double FASTER_RATIO = 0.8;

static struct {
  int64_t start_ns;  // 0 while there is none
  int64_t worked_ns;
  uint64_t beats, launches;
  bool is_extra, is_usual;
} stretch;

static struct {
  int64_t pace_ns;  // 0 where it cannot be compared
  int64_t loop_ns;  // how long its loop has run
  bool is_of_loop;  // the present one
} usual;

static int64_t last_tick_ns, loop_began_ns;
static int64_t due_ns, extra_due_ns;
static int64_t credit_ns = MOST_CREDIT_NS;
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
  extra_due_ns = young_ns < period_ns ? next_multiple(time_ns, young_ns) : 0;
}

static bool is_complete(int64_t time_ns) {
  int64_t length_ns = time_ns - stretch.start_ns;
  if (length_ns >= LONGEST_STRETCH_NS || time_ns - stretch.worked_ns >= SILENCE_NS ||
      pulse_totals().launches - stretch.launches >= MOST_LAUNCHES)
    return true;
  if (beat_slot() == NO_SLOT) return length_ns >= STRETCH_WITHOUT_BEAT_NS;
  return length_ns >= SHORTEST_STRETCH_NS && pulse_beats().count - stretch.beats >= STRETCH_BEATS;
}

static void begin_stretch(Ring *ring, int64_t time_ns, bool is_extra, bool is_usual) {
  if (options.mode == MODE_WATCH) window_look(ring, true);
  stretch.start_ns = stretch.worked_ns = options.mode == MODE_WATCH ? now_ns() : time_ns;
  stretch.beats = pulse_beats().count;
  stretch.launches = pulse_totals().launches;
  stretch.is_extra = is_extra;
  stretch.is_usual = is_usual;
}

static void pay_for_window(int64_t length_ns) {
  static int pardons = PARDONS;
  if (length_ns >= credit_ns && pardons)
    pardons--;
  else
    credit_ns -= length_ns;
}

static void end_stretch(Ring *ring, int64_t time_ns) {
  if (stretch.is_usual) {
    record_meta(ring, "usual_from_ns", value_int(stretch.start_ns));
    record_meta(ring, "usual_to_ns", value_int(time_ns));
  }
  if (options.mode == MODE_WATCH) {
    window_look(ring, false);
    closed_ns = next_detach_ns = time_ns;
    if (stretch.is_extra) pay_for_window(time_ns - stretch.start_ns);
    plan_windows(time_ns, time_ns - stretch.start_ns);
  }
  stretch.start_ns = 0;
}

static void follow_loop(const Pace *pace, int64_t time_ns) {
  if (pace->change == BEAT_NEW_LOOP) {
    loop_began_ns = time_ns;
    usual.is_of_loop = false;
  }
  if (pace->change != BEAT_SAME) usual.pace_ns = 0;
  if (usual.is_of_loop) usual.loop_ns = time_ns - loop_began_ns;
  if (usual.is_of_loop && !usual.pace_ns) usual.pace_ns = pace->pace_ns;
  if (pace->change != BEAT_SAME) extra_due_ns = time_ns + WARM_UP_NS;
  if (pace->has_slowed) extra_due_ns = time_ns;
  if (pace->has_worked && !due_ns) due_ns = time_ns + LOOPLESS_WAIT_NS;
}

// The steps to compare with are the fastest of the loop that has run longest.
static bool would_be_usual(const Pace *pace, int64_t time_ns) {
  if (!options.keep_bytes || !pace->pace_ns) return false;
  return usual.is_of_loop ? (double)pace->pace_ns < FASTER_RATIO * (double)usual.pace_ns
                          : time_ns - loop_began_ns > usual.loop_ns;
}

static void consider_stretch(Ring *ring, const Pace *pace, int64_t time_ns) {
  bool is_usual = would_be_usual(pace, time_ns), watches = options.mode == MODE_WATCH;
  bool is_due = watches && time_ns >= due_ns;
  bool is_extra = watches && credit_ns > 0 && (is_usual || (extra_due_ns && time_ns >= extra_due_ns));
  if (watches ? !is_due && !is_extra : !is_usual) return;
  if (watches && !timing_attach(ring)) return;
  closed_ns = 0;
  if (is_usual) {
    usual.is_of_loop = true;
    usual.pace_ns = pace->pace_ns;
  }
  begin_stretch(ring, time_ns, !is_due, is_usual);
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
  int64_t time_ns = now_ns();
  if (!options_want_history() || time_ns - last_tick_ns < TICK_NS) return;
  credit_ns += (time_ns - last_tick_ns) / TIME_PER_CREDIT;
  if (credit_ns > MOST_CREDIT_NS) credit_ns = MOST_CREDIT_NS;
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
