#include "preload/recorder/history.h"

#include "preload/base/options.h"
#include "preload/base/time.h"

#define ROW_NS (500 * NS_PER_MS)
#define IDLE_ROW_NS (2 * NS_PER_S)
enum { LATEST_ROWS = 3 };
static const double SLOW_RATIO = 1.25;

typedef struct {
  int64_t time_ns, window_ns, paused_ns;
  Beats beats;
} Reading;

static Reading now, written;
static Reading last_beat;  // the latest row with a new beat
static uint32_t counts[PULSE_SLOTS];
static uint32_t count_sum, written_count_sum;

static int64_t paces[LATEST_ROWS];
static size_t pace_count;
static int64_t usual_pace_ns;

static void write_row(Ring *ring) {
  PulseTotals totals = pulse_totals();
  int slot = beat_slot();
  RING_ROW(ring, TABLE_HISTORY, value_int(now.time_ns), value_id(pulse_slot_function(slot)),
           value_id(pulse_slot_api(slot)), value_int((int64_t)now.beats.count),
           value_id((uint64_t)now.beats.last_ns), value_int(now.window_ns), value_int(now.paused_ns),
           value_int((int64_t)totals.launches), value_int((int64_t)totals.wait_ns),
           value_int((int64_t)totals.allocations), value_int((int64_t)totals.allocation_ns),
           value_int((int64_t)totals.compiles), value_int((int64_t)totals.compile_ns));
  written = now;
  written_count_sum = count_sum;
}

// A window of watch mode slows the steps in it, and a pause hides them.
static bool shows_pace(void) {
  return last_beat.beats.last_ns && now.paused_ns == last_beat.paused_ns &&
         (options.mode != MODE_WATCH || now.window_ns == last_beat.window_ns);
}

static int64_t extreme_pace(int sign) {
  int64_t extreme = paces[0];
  for (size_t i = 1; i < LATEST_ROWS; i++)
    if (sign * (paces[i] - extreme) > 0) extreme = paces[i];
  return pace_count < LATEST_ROWS ? 0 : extreme;
}

// Returns whether all of the latest rows are slow, and then takes their pace for the usual one.
static bool note_pace(void) {
  if (shows_pace())
    paces[pace_count++ % LATEST_ROWS] =
        (now.beats.last_ns - last_beat.beats.last_ns) / (int64_t)(now.beats.count - last_beat.beats.count);
  last_beat = now;
  int64_t slowest = extreme_pace(1), fastest = extreme_pace(-1);
  bool has_slowed = usual_pace_ns && (double)fastest > SLOW_RATIO * (double)usual_pace_ns;
  if (has_slowed || !usual_pace_ns || slowest < usual_pace_ns) usual_pace_ns = slowest;
  return has_slowed;
}

static void read_clocks(int64_t time_ns) {
  int64_t passed_ns = now.time_ns ? time_ns - now.time_ns : 0;
  if (window_open()) now.window_ns += passed_ns;
  if (recording_is_paused()) now.paused_ns += passed_ns;
  now.time_ns = time_ns;
  now.beats = pulse_beats();
}

static bool read_counts(void) {
  pulse_read(counts);
  uint32_t before = count_sum;
  count_sum = 0;
  for (int slot = 0; slot < PULSE_SLOTS; slot++) count_sum += counts[slot];
  return count_sum != before;
}

Pace history_tick(Ring *ring, int64_t time_ns) {
  read_clocks(time_ns);
  Pace pace = {.has_worked = read_counts(), .counts = counts};
  bool has_beat = now.beats.last_ns && now.beats.count != last_beat.beats.count;
  // The first beat of a slot is written at once, since the times of its steps count from there.
  int64_t period_ns = count_sum == written_count_sum ? IDLE_ROW_NS : ROW_NS;
  if (has_beat) period_ns = last_beat.beats.last_ns ? ROW_NS : 0;
  if (time_ns - written.time_ns >= period_ns) {
    write_row(ring);
    pace.has_slowed = has_beat && note_pace();
  }
  pace.change = beat_choose(time_ns, counts);
  if (pace.change != BEAT_SAME) {
    pulse_follow(beat_slot());
    last_beat.beats.last_ns = usual_pace_ns = 0;
    pace_count = 0;
  }
  pace.pace_ns = extreme_pace(1);
  return pace;
}

void history_note_tracing(int64_t duration_ns) { now.window_ns += duration_ns; }

void history_end(Ring *ring) {
  read_clocks(now_ns());
  write_row(ring);
}
