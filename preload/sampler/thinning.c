#include "preload/sampler/thinning.h"

#include "preload/sampler/account.h"
#include "preload/stack/id_map.h"

enum { READINGS_PER_STEP = 100, MOST_STEPS = 50 };

bool thinning_is_due(Thinning *thinning, uint64_t call_id, int64_t time_ns) {
  if (call_id != thinning->call_id) *thinning = (Thinning){.call_id = call_id};
  if (time_ns < thinning->due_ns) return false;
  int64_t steps = thinning->readings / READINGS_PER_STEP;
  int64_t mean_ns = (steps < MOST_STEPS ? steps : MOST_STEPS) * SAMPLE_PERIOD_NS;
  // It varies, so that samples do not fall in step with a loop.
  if (mean_ns) thinning->due_ns = time_ns + mean_ns / 2 + (int64_t)(hash_mix(0, time_ns) % (uint64_t)mean_ns);
  return true;
}

void thinning_note_reading(Thinning *thinning, bool repeats) {
  thinning->readings++;
  thinning->has_repeated = repeats;
}
