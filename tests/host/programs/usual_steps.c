// Feeds the choice of the usual steps with a made-up job, and prints the phase in which each choice falls.
// Each argument is a phase: SECONDS:STEP_MS:LAUNCHES:BEAT:SLOTS, where SLOTS has a bit for each slot that a
// step counts once.
#include <stdio.h>
#include <stdlib.h>

#include "preload/base/time.h"
#include "preload/recorder/usual.h"

enum { SECONDS, STEP_MS, LAUNCHES, BEAT, SLOTS, FIELDS };
enum { TICK_MS = 40, PACE_MS = 1500, STRETCH_STEPS = 7, SLOT_COUNT = 8 };

static uint32_t counts[SLOT_COUNT];
static uint64_t launches;
static int beat = NO_SLOT;
static int64_t time_ns = NS_PER_S;

uint32_t pulse_slot_count(int slot) { return slot == NO_SLOT ? 0 : counts[slot]; }
PulseTotals pulse_totals(void) { return (PulseTotals){.launches = launches}; }
int beat_slot(void) { return beat; }

static void run_phase(int number, const long *phase) {
  static long stretch_steps;  // that are still to come
  long steps = 0;
  for (long ms = TICK_MS; ms <= 1000 * phase[SECONDS]; ms += TICK_MS) {
    long made = ms / phase[STEP_MS] - steps;
    steps += made;
    launches += (uint64_t)(made * phase[LAUNCHES]);
    for (int slot = 0; slot < SLOT_COUNT; slot++)
      counts[slot] += (uint32_t)(made * (phase[SLOTS] >> slot & 1));
    Pace pace = {.change = beat == phase[BEAT] ? BEAT_SAME : BEAT_NEW_LOOP,
                 .has_worked = made > 0,
                 .pace_ns = ms >= PACE_MS ? phase[STEP_MS] * NS_PER_MS : 0};
    beat = (int)phase[BEAT];
    usual_follow(&pace, time_ns += TICK_MS * NS_PER_MS);
    if (stretch_steps > 0) {
      if ((stretch_steps -= made) <= 0) usual_end();
    } else if (made && usual_is_outdone(&pace)) {
      usual_begin(&pace);
      stretch_steps = STRETCH_STEPS;
      printf("%d\n", number);
    }
  }
}

int main(int argc, char **argv) {
  for (int number = 1; number < argc; number++) {
    long phase[FIELDS];
    char *at = argv[number];
    for (int i = 0; i < FIELDS; i++) phase[i] = strtol(at + (i > 0), &at, 10);
    run_phase(number - 1, phase);
  }
  return 0;
}
