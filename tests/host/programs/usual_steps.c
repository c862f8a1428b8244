// Feeds the choice of the usual steps with a made-up job, and prints the phase in which each choice falls.
// Each argument is a phase: SECONDS:STEP_MS:BEAT:COUNT:COUNT..., with a step's launches in each slot.
#include <stdio.h>
#include <stdlib.h>

#include "preload/base/time.h"
#include "preload/recorder/usual.h"

enum { SLOTS = 8, TICK_MS = 40, PACE_MS = 1500 };
enum { SECONDS, STEP_MS, BEAT, COUNTS, FIELDS = COUNTS + SLOTS };

static uint32_t counts[PULSE_SLOTS];
static uint64_t launches;
static int beat = NO_SLOT;
static int64_t time_ns = NS_PER_S;

PulseTotals pulse_totals(void) { return (PulseTotals){.launches = launches}; }
int beat_slot(void) { return beat; }

static void run_phase(int number, const long *phase) {
  static long beat_ms;  // how long the beat has been the same
  for (long ms = TICK_MS, steps = 0; ms <= 1000 * phase[SECONDS]; ms += TICK_MS) {
    long made = ms / phase[STEP_MS] - steps;
    steps += made;
    for (int slot = 0; slot < SLOTS; slot++) {
      counts[slot] += (uint32_t)(made * phase[COUNTS + slot]);
      launches += (uint64_t)(made * phase[COUNTS + slot]);
    }
    beat_ms = beat == phase[BEAT] ? beat_ms + TICK_MS : 0;
    Pace pace = {.change = beat_ms ? BEAT_SAME : BEAT_NEW_LOOP,
                 .has_worked = made > 0,
                 .pace_ns = beat_ms >= PACE_MS ? phase[STEP_MS] * NS_PER_MS : 0,
                 .counts = counts};
    beat = (int)phase[BEAT];
    usual_follow(&pace, time_ns += TICK_MS * NS_PER_MS);
    if (!made || !usual_is_outdone(&pace)) continue;
    usual_take_present(&pace);
    printf("%d\n", number);
  }
}

int main(int argc, char **argv) {
  for (int number = 1; number < argc; number++) {
    long phase[FIELDS] = {0};
    char *at = argv[number];
    for (int i = 0; i < FIELDS && *at; i++) phase[i] = strtol(at + (i > 0), &at, 10);
    if (phase[STEP_MS] <= 0) return 2;
    run_phase(number - 1, phase);
  }
  return 0;
}
