// What the simulated CUPTI needs from the simulated driver.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define EXPORTED __attribute__((visibility("default")))

typedef struct Op Op;

typedef enum {
  ACTIVITY_KERNEL,
  ACTIVITY_COPY,
  ACTIVITY_PEER_COPY,
  ACTIVITY_MEMSET,
  ACTIVITY_GRAPH,
  ACTIVITY_JIT,
  ACTIVITY_QUEUE_FULL,
  ACTIVITY_TYPES,
} ActivityType;

// Lasts from the start of `first` to the end of `last`, and holds a reference to each.
typedef struct {
  ActivityType type;
  Op *first, *last;
  uint32_t correlation, device, context, stream, graph, tid;
  uint64_t node, bytes;
  const char *name;  // never freed
  unsigned grid[3], block[3];
} Activity;

typedef struct {
  const char *name;
  uint32_t callback_id, correlation, context_id;
  void *context, *result;
  uint64_t scratch;
} ApiCall;

// The driver calls these without its lock, except for the first two.
typedef struct {
  bool (*wants)(ActivityType type);
  bool (*spoils_first_launches)(void);
  void (*api)(ApiCall *call, bool entering);
  void (*activity)(const Activity *activity);
  void (*node_created)(void *graph, void *node, int type, void *original_node);
} Profiler;

EXPORTED void sim_attach_profiler(const Profiler *profiler);
EXPORTED void sim_end_profiler_session(void);
// Returns false until the work has finished. Times are of CLOCK_MONOTONIC.
EXPORTED bool sim_activity_times(const Activity *activity, int64_t *start_ns, int64_t *end_ns);
EXPORTED void sim_activity_release(const Activity *activity);
EXPORTED uint64_t sim_node_id(const void *node);
EXPORTED const char *sim_api_name(uint32_t callback_id);
EXPORTED int64_t sim_setting(const char *name, int64_t fallback);
EXPORTED void sim_start_thread(void *(*run)(void *));
