// Device memory that grows from step to step, and who holds it when it runs out.
#include "analyzer/rules/memory_use/wording.h"

enum { RESULT_OUT_OF_MEMORY = 2, LEAST_GROWING_STEPS = 8, PARTS = 3 };
// A leak is a finding if memory would run out in a run this many times as long.
enum { SOON = 10 };

// The allocation that the program did not get over; 0 for none. Libraries try large sizes, and go on.
static uint32_t fatal_allocation(const Model *model) {
  for (uint32_t index = (uint32_t)model->calls.count - 1; index && !call_launches(&model->calls.items[index]);
       index--) {
    const Call *call = &model->calls.items[index];
    bool obtains = call_allocates(call) || call->kind == KIND_VIRTUAL_MEMORY;
    if (obtains && call->kind != KIND_ALLOC_PINNED &&
        call_extra(model, call)->result == RESULT_OUT_OF_MEMORY && call_in_scope(call))
      return index;
  }
  return 0;
}

static uint64_t bytes_at(const Holdings *holdings, uint32_t device, uint32_t call) {
  uint64_t bytes = 0;
  for (const Holding *held = holdings->items; held < ARRAY_END(*holdings) && held->obtained < call; held++)
    if (held->device == device && (!held->released || held->released >= call)) bytes += held->bytes;
  return bytes;
}

// A cache grows ever more slowly. A leak grows about as much in each part of the loop.
static bool measure_growth(const Model *model, const Holdings *holdings, const Indexes *steps, Leak *leak) {
  uint64_t held[PARTS + 1];
  for (size_t part = 0; part <= PARTS; part++)
    held[part] = bytes_at(holdings, leak->device,
                          model->steps.items[steps->items[part * (steps->count - 1) / PARTS]].first_call);
  for (size_t part = 0; part < PARTS; part++)
    if (held[part + 1] <= held[part] || held[PARTS] <= held[0] ||
        2 * PARTS * (held[part + 1] - held[part]) < held[PARTS] - held[0])
      return false;
  leak->held = held[PARTS];
  leak->each_step = (double)(held[PARTS] - held[0]) / (double)(steps->count - 1);
  return true;
}

static void find_leak(Analysis *analysis, const Model *model, const Holdings *holdings, uint32_t device,
                      bool ran_out) {
  Indexes steps = {0};
  for (uint32_t step = 1; step < model->steps.count; step++)
    if (model->steps.items[step].loop == longest_loop(model)) ARRAY_PUSH(steps, step);
  Leak leak = {.device = device, .ran_out = ran_out};
  Finding *finding = finding_start(analysis, "leak");
  if (steps.count > LEAST_GROWING_STEPS && measure_growth(model, holdings, &steps, &leak)) {
    const Step *first = &model->steps.items[steps.items[0]],
               *last = &model->steps.items[steps.items[steps.count - 1]];
    Tally growing = {0};
    for (const Holding *held = holdings->items;
         held < ARRAY_END(*holdings) && held->obtained < last->first_call; held++) {
      if (held->device != device || held->obtained < first->first_call ||
          (held->released && held->released < last->first_call))
        continue;
      const Call *call = &model->calls.items[held->obtained];
      finding_add_at(finding, held->obtained, call->blamed_stack, (Interval){call->start, call->end});
      tally_add(&growing, model, held->obtained);
    }
    Holders holders = holders_at(model, holdings, device, first->first_call, last->first_call - 1);
    double room = (double)model->devices.items[device].memory_bytes - (double)leak.held;
    leak.last_step = last->number + (ran_out || room < 0 ? 0 : (int64_t)(room / leak.each_step));
    finding->weighing =
        leak.last_step <= SOON * (int64_t)last->number && model->devices.items[device].memory_bytes
            ? WEIGH_FINDING
            : WEIGH_NOTE;
    finding->always_shown = finding->weighing == WEIGH_NOTE;
    if (growing.steps < LEAST_GROWING_STEPS || !holders.count)
      finding->count = 0;
    else
      leak_describe(finding, model, &leak, &holders);
    free(holders.items);
  }
  finding_submit(finding);
  free(steps.items);
}

static void report_failure(Analysis *analysis, const Model *model, const Holdings *holdings,
                           uint32_t failed) {
  const Call *call = &model->calls.items[failed];
  Holders holders = holders_at(model, holdings, model->streams.items[call->stream].device, 0, failed);
  Finding *finding = finding_start(analysis, "out-of-memory");
  finding->weighing = WEIGH_NOTE;
  finding->always_shown = true;
  finding_add_at(finding, failed, call->blamed_stack, (Interval){call->start, call->end});
  out_of_memory_describe(finding, model, failed, &holders);
  finding_submit(finding);
  free(holders.items);
}

static void run(Analysis *analysis, const Model *model) {
  uint32_t failed = fatal_allocation(model);
  Holdings holdings = holdings_load(model);
  // Across a pause, a block's free may have gone unseen. A pool for each stream grows too, and has its own
  // fix.
  if (holdings.count > LEAST_GROWING_STEPS && !model->has_pauses &&
      !analysis_has_found(analysis, "pool-per-stream"))
    find_leak(analysis, model, &holdings, holdings_peak(model, &holdings).device, failed);
  if (failed) report_failure(analysis, model, &holdings, failed);
  free(holdings.items);
}

const Rule memory_use_rule = {.name = "memory-use", .run = run};
