// A long kernel whose grid leaves most of the GPU empty while nothing else runs.
#include "analyzer/rules/underfilled_gpu/wording.h"
#include "analyzer/software/signature.h"

static const int64_t LEAST_DURATION = 100 * MICROSECOND, KERNEL_FLOOR = 10 * MICROSECOND;
enum { LEAST_EMPTY_RATIO = 4, MOST_KERNELS = 3 };

static double blocks_of(const Model *model, const Op *op) {
  const uint32_t *grid = call_shape(model, op->call)->grid;
  return (double)grid[0] * grid[1] * grid[2];
}

static bool leaves_it_empty(const Model *model, const Op *op) {
  if (!op_is_timed_kernel(op) || op_duration(op) < LEAST_DURATION || op->waits_for_peer) return false;
  double blocks = blocks_of(model, op);
  return blocks && LEAST_EMPTY_RATIO * blocks <= (double)op_device(model, op)->sm_count &&
         call_in_scope(&model->calls.items[op->call]) &&
         !signature_parse(op_function(model, op)->name).has_volatile_pointer;
}

// When two kernels or more ran on the device at once.
static Intervals crowded_times(const Model *model, uint32_t device) {
  Intervals runs = {0}, crowded = {0};
  for (const Op *op = model->ops.items + 1; op < model->ops.items + model->ops.count; op++)
    if (op_computes(op) && op->timed && model->streams.items[op->stream].device == device)
      ARRAY_PUSH(runs, (Interval){op->start, op->end});
  ARRAY_SORT(runs, interval_by_start);
  int64_t until = 0;
  for (const Interval *run = runs.items; run < ARRAY_END(runs); run++) {
    intervals_add(&crowded, (Interval){run->start, earlier(run->end, until)});
    until = later(until, run->end);
  }
  intervals_merge(&crowded);
  free(runs.items);
  return crowded;
}

// One kernel's runs on one device.
typedef struct {
  Indexes ops;
  int64_t ns;
} Runs;

static void report(Analysis *analysis, const Model *model, const Runs *runs) {
  Finding *finding = finding_start(analysis, "small-grid");
  uint32_t longest = 0;
  for (const uint32_t *index = runs->ops.items; index < ARRAY_END(runs->ops); index++) {
    const Op *op = &model->ops.items[*index];
    double filled = blocks_of(model, op) / (double)op_device(model, op)->sm_count;
    finding_shorten_op(finding, *index, later(KERNEL_FLOOR, (int64_t)(filled * (double)op_duration(op))));
    if (op_duration(op) > op_duration(&model->ops.items[longest])) longest = *index;
  }
  if (finding->count)
    small_grid_describe(finding, model, longest, (int64_t)blocks_of(model, &model->ops.items[longest]),
                        runs->ns);
  finding_submit(finding);
}

static int longest_first(const void *a, const void *b) {
  return COMPARE(((const Runs *)b)->ns, ((const Runs *)a)->ns);
}

static void search_device(Analysis *analysis, const Model *model, uint32_t device) {
  ARRAY(Runs) kernels = {0};
  Map numbers = {0};
  Intervals crowded = {0};
  for (uint32_t index = 1; index < model->ops.count; index++) {
    const Op *op = &model->ops.items[index];
    if (!leaves_it_empty(model, op) || model->streams.items[op->stream].device != device) continue;
    if (!numbers.count) crowded = crowded_times(model, device);
    int64_t *number = map_slot(&numbers, op_function(model, op)->twin);
    if (!*number || !kernels.count) {
      ARRAY_PUSH(kernels, (Runs){0});
      *number = (int64_t)kernels.count;
    }
    if (5 * intervals_overlap(&crowded, (Interval){op->start, op->end}) > op_duration(op)) continue;
    ARRAY_PUSH(kernels.items[*number - 1].ops, index);
    kernels.items[*number - 1].ns += model_duration(op_duration(op));
  }
  ARRAY_SORT(kernels, longest_first);
  for (size_t i = 0; i < kernels.count; i++) {
    if (i < MOST_KERNELS) report(analysis, model, &kernels.items[i]);
    free(kernels.items[i].ops.items);
  }
  free(kernels.items);
  free(crowded.items);
  map_free(&numbers);
}

static void run(Analysis *analysis, const Model *model) {
  for (uint32_t device = 0; device < model->devices.count; device++) search_device(analysis, model, device);
}

const Rule underfilled_gpu_rule = {.name = "underfilled-gpu", .needs = NEEDS_GPU_TIMES, .run = run};
