#include "preload/recorder/usual.h"

#include "preload/base/time.h"

#define CHECK_NS (1500 * NS_PER_MS)
#define LONGEST_LULL_NS (2 * NS_PER_S)  // the rest of a longer one is no loop's time
enum { CHECK_BEATS = 3 };
static const double FASTER_RATIO = 0.8, ALIKE_RATIO = 1.25;

typedef struct {
  int64_t time_ns, running_ns;
  uint32_t beats;  // of the usual loop, whichever is the beat now
  uint64_t launches;
} Mark;

// The loop is known by its beat and its launches for each: evaluation may share the beat of training, or take
// over with one of its own.
static struct {
  int beat;
  double beat_launches;  // negative until its stretch has ended
  int64_t pace_ns;
  int64_t loop_ns;  // in all its spells
} usual = {.beat = NO_SLOT, .beat_launches = -1};

static Mark now, checked;
static int64_t rival_began_ns;  // in running time
static int64_t faster_pace_ns;  // that the latest check found, or 0

static double launches_for_beat(void) {
  return (double)(now.launches - checked.launches) / (now.beats - checked.beats);
}

static void check_loop(void) {
  double ratio = (1 + launches_for_beat()) / (1 + usual.beat_launches);
  int64_t pace_ns = (now.time_ns - checked.time_ns) / (now.beats - checked.beats);
  faster_pace_ns = 0;
  if (1 / ratio < ALIKE_RATIO && (ratio < ALIKE_RATIO || usual.loop_ns > SETTLED_NS)) {
    usual.loop_ns += now.running_ns - checked.running_ns;
    rival_began_ns = now.running_ns;
    // A few steps of a smaller loop among them make no faster ones.
    if ((double)pace_ns < FASTER_RATIO * (double)usual.pace_ns * (ratio < 1 ? ratio : 1))
      faster_pace_ns = pace_ns;
  }
  checked = now;
}

void usual_follow(const Pace *pace, int64_t time_ns) {
  if (pace->change == BEAT_NEW_LOOP) {
    rival_began_ns = now.running_ns;
    faster_pace_ns = 0;
  }
  if (!pace->has_worked) return;
  Mark last = now;
  int64_t passed_ns = time_ns - last.time_ns;
  now = (Mark){time_ns, last.running_ns + (passed_ns < LONGEST_LULL_NS ? passed_ns : LONGEST_LULL_NS),
               pulse_slot_count(usual.beat), pulse_totals().launches};
  // Just after a beat, so that checks are whole steps apart.
  if (usual.beat_launches >= 0 && now.beats != last.beats && now.beats - checked.beats >= CHECK_BEATS &&
      now.time_ns - checked.time_ns >= CHECK_NS)
    check_loop();
}

bool usual_is_outdone(const Pace *pace) {
  return faster_pace_ns || (pace->pace_ns && now.running_ns - rival_began_ns > usual.loop_ns);
}

void usual_begin(const Pace *pace) {
  usual.pace_ns = faster_pace_ns ? faster_pace_ns : pace->pace_ns;
  if (!faster_pace_ns) {
    usual.beat = beat_slot();
    usual.loop_ns = now.running_ns - rival_began_ns;
    now.beats = pulse_slot_count(usual.beat);
  }
  usual.beat_launches = -1;
  faster_pace_ns = 0;
  checked = now;
}

void usual_end(void) {
  if (now.beats != checked.beats) usual.beat_launches = launches_for_beat();
  usual.loop_ns += now.running_ns - checked.running_ns;
  rival_began_ns = now.running_ns;
  checked = now;
}
