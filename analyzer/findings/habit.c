#include "analyzer/findings/habit.h"

enum { SETTLED_RATIO = 3 };

static bool gives_work(const Model *model, uint32_t call) {
  return op_is_work(&model->ops.items[model->calls.items[call].op]);
}

bool habit_settles(const Model *model, uint32_t first, uint32_t last) {
  Map sites = {0};
  size_t during = 0, after = 0;
  for (uint32_t call = first; call <= last; call++) {
    if (!gives_work(model, call)) continue;
    map_slot(&sites, call_site(model, call));
    during++;
  }
  for (uint32_t call = last + 1; during && call < model->calls.count && after <= SETTLED_RATIO * during;
       call++)
    after += gives_work(model, call) && map_find(&sites, call_site(model, call));
  map_free(&sites);
  return after > SETTLED_RATIO * during;
}

bool habit_precedes_main_work(const Model *model, uint32_t first, uint32_t last) {
  struct {
    size_t count;
    double ns;
  } work[2] = {0};  // during, and after
  for (uint32_t call = first; call < model->calls.count; call++) {
    const Op *op = &model->ops.items[model->calls.items[call].op];
    if (!op_is_work(op)) continue;
    work[call > last].count++;
    work[call > last].ns += (double)(op->end - op->start);
  }
  return work[1].count > SETTLED_RATIO * work[0].count || work[1].ns > SETTLED_RATIO * work[0].ns;
}

void habit_drop_call(Finding *finding, const Model *model, uint32_t call) {
  edit_remove_call(&finding->edits, call);
  if (gives_work(model, call)) edit_op_duration(&finding->edits, model->calls.items[call].op, 0);
  finding_claim_call(finding, call);
}

void habit_drop_gap(Finding *finding, uint32_t call, int64_t ns) {
  edit_shorten_gap(&finding->edits, call, ns);
  finding_claim_gap(finding, call);
}

static int by_value(const void *a, const void *b) {
  return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

int64_t median_of(Durations *values) {
  ARRAY_SORT(*values, by_value);
  return values->count ? values->items[values->count / 2] : 0;
}
