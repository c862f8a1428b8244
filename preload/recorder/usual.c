#include "preload/recorder/usual.h"

#include <string.h>

#include "preload/base/time.h"

#define CHECK_NS (1500 * NS_PER_MS)
#define LONGEST_LULL_NS (2 * NS_PER_S)  // the rest of a longer one is no loop's time
enum { CHECK_BEATS = 3 };
static const double FASTER_RATIO = 0.8, ALIKE_RATIO = 1.25;

typedef struct {
  int64_t time_ns, running_ns;
  uint64_t launches;
  uint32_t counts[PULSE_SLOTS];
} Mark;

// For one beat.
typedef struct {
  double ns, launches;
} Rate;

// The present beat does not tell loops apart: evaluation may share that of training, or take over with its
// own.
static struct {
  int beat;
  Rate rate;
  int64_t loop_ns;  // in all its spells
  bool has_slot[PULSE_SLOTS];
} usual = {.beat = NO_SLOT};

static Mark now, checked;
static Mark rival_began;  // since then, something else has run
static Rate quicker;      // what the latest check found; all 0 where it was not quicker
static bool is_faster;    // and of the same work

static uint32_t beats_since_check(void) { return now.counts[usual.beat] - checked.counts[usual.beat]; }

static Rate rate_since_check(void) {
  double beats = beats_since_check();
  return (Rate){(double)(now.time_ns - checked.time_ns) / beats,
                (double)(now.launches - checked.launches) / beats};
}

static bool calls_are_mostly_new(void) {
  uint64_t calls[2] = {0};
  for (int slot = 0; slot < PULSE_SLOTS; slot++)
    calls[usual.has_slot[slot]] += now.counts[slot] - checked.counts[slot];
  return calls[false] > calls[true];
}

// Slower steps with the same calls are the slowdown itself. Quicker ones with other launches are evaluation,
// or what follows a warm-up, and so must outlast the loop.
static void check_loop(void) {
  Rate rate = rate_since_check();
  double ratio = (1 + rate.launches) / (1 + usual.rate.launches);
  bool is_new = calls_are_mostly_new(), is_alike = ratio < ALIKE_RATIO && 1 / ratio < ALIKE_RATIO;
  bool is_quicker = !is_new && rate.ns < FASTER_RATIO * usual.rate.ns;
  quicker = is_quicker ? rate : (Rate){0};
  // A few steps of evaluation among the others make no faster ones.
  is_faster = is_quicker && is_alike && rate.ns < FASTER_RATIO * usual.rate.ns * ratio;
  if (!is_new && (!is_quicker || is_alike)) {
    usual.loop_ns += now.running_ns - checked.running_ns;
    rival_began = now;
  }
  checked = now;
}

static void forget_check(void) {
  quicker = (Rate){0};
  is_faster = false;
}

void usual_follow(const Pace *pace, int64_t time_ns) {
  if (pace->change == BEAT_NEW_LOOP) {
    rival_began = now;
    forget_check();
  }
  if (!pace->has_worked) return;
  bool has_beaten = usual.beat != NO_SLOT && pace->counts[usual.beat] != now.counts[usual.beat];
  now.running_ns += time_ns - now.time_ns < LONGEST_LULL_NS ? time_ns - now.time_ns : LONGEST_LULL_NS;
  now.time_ns = time_ns;
  now.launches = pulse_totals().launches;
  memcpy(now.counts, pace->counts, sizeof now.counts);
  // Just after a beat, so that checks are whole steps apart.
  if (has_beaten && beats_since_check() >= CHECK_BEATS && now.time_ns - checked.time_ns >= CHECK_NS)
    check_loop();
}

bool usual_is_outdone(const Pace *pace) {
  return is_faster || (pace->pace_ns && now.running_ns - rival_began.running_ns > usual.loop_ns);
}

void usual_take_present(const Pace *pace) {
  if (!is_faster) {
    usual.loop_ns = now.running_ns - rival_began.running_ns;
    for (int slot = 0; slot < PULSE_SLOTS; slot++)
      usual.has_slot[slot] = now.counts[slot] != rival_began.counts[slot];
  }
  if (quicker.ns > 0) {
    usual.rate = quicker;
  } else {
    usual.beat = beat_slot();
    uint32_t beats = now.counts[usual.beat] - rival_began.counts[usual.beat];
    usual.rate =
        (Rate){(double)pace->pace_ns, (double)(now.launches - rival_began.launches) / (beats ? beats : 1)};
  }
  forget_check();
  checked = rival_began = now;
}
