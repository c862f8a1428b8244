#include "preload/gpu/event_clock.h"

#include "preload/base/time.h"
#include "preload/objects/driver.h"

#define ANCHOR_LIFE_NS (250 * NS_PER_MS)
#define SPIN_NS (200 * NS_PER_US)
enum { FIRST_ANCHOR_TRIES = 4 };  // a stream's first events are slow

bool events_apart(CUevent first, CUevent second, int64_t *duration_ns) {
  float ms = 0;
  if (!DRIVER_OK(cuEventElapsedTime, &ms, first, second)) return false;
  *duration_ns = (int64_t)((double)ms * (double)NS_PER_MS);
  return true;
}

bool event_clock_time(const EventClock *clock, CUevent event, int64_t *time_ns) {
  int64_t offset_ns = 0;
  if (!clock->anchor_ns || !events_apart(clock->anchor, event, &offset_ns)) return false;
  *time_ns = clock->anchor_ns + offset_ns;
  return true;
}

// The candidate ran between its recording and now. The old anchor's estimate is kept where it agrees.
static void promote_candidate(EventClock *clock) {
  int64_t seen_ns = now_ns();
  int64_t time_ns = seen_ns;
  if (!event_clock_time(clock, clock->candidate, &time_ns) || time_ns > seen_ns) time_ns = seen_ns;
  if (time_ns < clock->recorded_ns) time_ns = clock->recorded_ns;
  CUevent old = clock->anchor;
  clock->anchor = clock->candidate;
  clock->candidate = old;
  clock->anchor_ns = time_ns;
  clock->recorded_ns = 0;
  clock->renew_at_ns = seen_ns + ANCHOR_LIFE_NS;
}

// The stream may share a hardware queue with a busy one, so this never waits long.
static CUresult renew(EventClock *clock) {
  CUresult status = CUDA_SUCCESS;
  if (!clock->recorded_ns) {
    int64_t before_ns = now_ns();
    status = driver.cuEventRecord(clock->candidate, clock->stream);
    if (status != CUDA_SUCCESS) return status;
    clock->recorded_ns = before_ns;
  }
  do status = driver.cuEventQuery(clock->candidate);
  while (status == CUDA_ERROR_NOT_READY && now_ns() - clock->recorded_ns < SPIN_NS);
  if (status == CUDA_SUCCESS) promote_candidate(clock);
  return status;
}

CUresult event_clock_update(EventClock *clock) {
  bool usable = (clock->stream || DRIVER_OK(cuStreamCreate, &clock->stream, CU_STREAM_NON_BLOCKING)) &&
                (clock->anchor || DRIVER_OK(cuEventCreate, &clock->anchor, CU_EVENT_DEFAULT)) &&
                (clock->candidate || DRIVER_OK(cuEventCreate, &clock->candidate, CU_EVENT_DEFAULT));
  if (!usable) return CUDA_ERROR_UNKNOWN;
  if (now_ns() < clock->renew_at_ns) return CUDA_SUCCESS;
  CUresult status = CUDA_SUCCESS;
  for (int tries = clock->anchor_ns ? 1 : FIRST_ANCHOR_TRIES; tries > 0 && status == CUDA_SUCCESS; tries--)
    status = renew(clock);
  return clock->anchor_ns ? CUDA_SUCCESS : status;
}

void event_clock_destroy(EventClock *clock) {
  if (clock->anchor) driver.cuEventDestroy_v2(clock->anchor);
  if (clock->candidate) driver.cuEventDestroy_v2(clock->candidate);
  if (clock->stream) driver.cuStreamDestroy_v2(clock->stream);
  *clock = (EventClock){0};
}
