#include "analyzer/rules/registry.h"

// The most specific cause comes first, and owns the time that it claims. See also Rule.run_on_rest.
// clang-format off
#define EACH_RULE(X)        \
  X(missing_sync)           \
  X(misleading_timer)       \
  X(slow_jit)               \
  X(graph_rebuild)          \
  X(allocation_churn)       \
  X(callback_serialization) \
  X(pageable_copy)          \
  X(default_stream)         \
  X(hidden_sync)            \
  X(launch_bound)           \
  X(gpu_idle)               \
  X(queue_backpressure)     \
  X(memory_use)             \
  X(layout_conversion)      \
  X(slow_matmul)            \
  X(unfused_ops)            \
  X(underfilled_gpu)
// clang-format on

#define DECLARE(name) extern const Rule name##_rule;
#define ADDRESS(name) &name##_rule,

EACH_RULE(DECLARE)
const Rule *const RULES[] = {EACH_RULE(ADDRESS) NULL};
