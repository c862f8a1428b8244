// Matrix work that misses the GPU's fast path, as its kernels' names show.
#include "analyzer/rules/slow_matmul/wording.h"

// A shorter kernel is bound by its latency, on any path.
static const int64_t KERNEL_FLOOR = 20 * MICROSECOND;

// The rule's page has the measurements.
static const struct {
  unsigned flag;
  double speed_up;
} PATHS[] = {
    {KERNEL_PLAIN_FLOAT32, 6}, {KERNEL_ALIGNED_TO_1, 6}, {KERNEL_ALIGNED_TO_2, 3}, {KERNEL_ALIGNED_TO_4, 2}};

// Only the data-center GPUs run TF32 much faster than float32. Their minor version is 0.
static bool has_fast_path(const Device *device, unsigned flag) {
  return device->capability_major >= 8 &&
         (flag != KERNEL_PLAIN_FLOAT32 || (!device->capability_minor && device->capability_major <= 10));
}

static void report(Analysis *analysis, const Model *model, const char *cause, unsigned flags) {
  if (!model_has_kernel(model, flags)) return;
  Finding *finding = finding_start(analysis, cause);
  MatmulTotals totals = {.is_float32 = flags == KERNEL_PLAIN_FLOAT32};
  for (uint32_t index = 1; index < model->ops.count; index++) {
    const Op *op = &model->ops.items[index];
    if (!op_is_timed_kernel(op) || op_duration(op) <= KERNEL_FLOOR ||
        !call_in_scope(&model->calls.items[op->call]))
      continue;
    size_t path = 0;
    while (path < COUNT_OF(PATHS) && !(op_function(model, op)->sign.flags & flags & PATHS[path].flag)) path++;
    if (path == COUNT_OF(PATHS) || !has_fast_path(op_device(model, op), PATHS[path].flag) ||
        (call_traits(model, op->call).flags & TRAIT_TUNING))
      continue;
    finding_shorten_op(finding, index,
                       later(KERNEL_FLOOR, (int64_t)((double)op_duration(op) / PATHS[path].speed_up)));
    totals.ns += op_duration(op);
    if (op_duration(op) > op_duration(&model->ops.items[totals.longest])) {
      totals.longest = index;
      totals.speed_up = PATHS[path].speed_up;
    }
  }
  if (finding->count) matmul_describe(finding, model, &totals);
  finding_submit(finding);
}

static void run(Analysis *analysis, const Model *model) {
  report(analysis, model, "float32", KERNEL_PLAIN_FLOAT32);
  report(analysis, model, "unaligned", KERNEL_ALIGNED_TO_1 | KERNEL_ALIGNED_TO_2 | KERNEL_ALIGNED_TO_4);
}

const Rule slow_matmul_rule = {.name = "slow-matmul", .needs = NEEDS_GPU_TIMES, .run = run};
