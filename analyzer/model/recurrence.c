#include "analyzer/model/recurrence.h"

enum { LEAST_STEPS = 3, LEAST_TIMES = 4, EARLY_PART = 4 };

void tally_add_step(Tally *tally, uint32_t step) {
  tally->count++;
  if (step <= tally->last_step) return;
  tally->steps++;
  tally->last_step = step;
}

void tally_add(Tally *tally, const Model *model, uint32_t call) {
  if (!tally->count) tally->first = call;
  tally->last = call;
  tally_add_step(tally, model->calls.items[call].step);
}

bool tally_recurs(const Model *model, const Tally *tally) {
  if (!model->main_loop_count) return tally->count >= LEAST_TIMES;
  const Step *last = &model->steps.items[tally->last_step];
  const Loop *loop = &model->loops.items[last->loop];
  return tally->steps && tally->steps >= earlier(LEAST_STEPS, loop->count) &&
         EARLY_PART * (uint64_t)(last->number - loop->warm_up) > loop->count;
}

void longest_add(Longest *longest, int64_t ns) {
  for (size_t i = 0; i < COUNT_OF(longest->ns); i++) {
    int64_t shorter = earlier(ns, longest->ns[i]);
    longest->ns[i] = later(ns, longest->ns[i]);
    ns = shorter;
  }
}
