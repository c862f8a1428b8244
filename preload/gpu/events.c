#include "preload/gpu/events.h"

#include <pthread.h>
#include <stdlib.h>

#include "preload/base/time.h"
#include "preload/gpu/backlog.h"
#include "preload/gpu/event_clock.h"
#include "preload/objects/driver.h"

enum { MOST_PENDING = 16384, STREAM_MARKS = 1024 };

typedef struct Timer {
  struct Timer *next;
  CUevent before;
  CUevent after;
  uint64_t work_id;
  int64_t call_start_ns;
  int64_t earliest_ns;  // the work cannot have started sooner, though its first event may have
  uint32_t stream_id;
} Timer;

typedef struct {
  Timer *head;
  Timer *tail;
  size_t count;
} Timers;

// One for each context handle, never freed.
typedef struct TimerPool {
  struct TimerPool *next;
  CUcontext context;
  pthread_mutex_t lock;  // for the next three
  Timers spare;
  Timers submitted;
  bool closed;
  Timers pending;  // this and the clock belong to whoever holds collect_lock
  EventClock clock;
} TimerPool;

static TimerPool *_Atomic pools;
static pthread_mutex_t collect_lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic uint64_t untimed;

static void append_all(Timers *list, Timers *more) {
  if (!more->head) return;
  *(list->head ? &list->tail->next : &list->head) = more->head;
  list->tail = more->tail;
  list->count += more->count;
  *more = (Timers){0};
}

static void append(Timers *list, Timer *timer) {
  timer->next = NULL;
  append_all(list, &(Timers){timer, timer, 1});
}

static Timer *take_first(Timers *list) {
  Timer *timer = list->head;
  if (!timer) return NULL;
  list->head = timer->next;
  list->count--;
  return timer;
}

static TimerPool *pool_of(Context *context) {
  TimerPool *known = context->timers;
  if (known) return known;
  TimerPool *pool = calloc(1, sizeof *pool);
  if (!pool) return NULL;
  pool->context = context->handle;
  pthread_mutex_init(&pool->lock, NULL);
  if (!atomic_compare_exchange_strong(&context->timers, &known, pool)) {
    free(pool);
    return known;
  }
  pool->next = pools;
  while (!atomic_compare_exchange_weak(&pools, &pool->next, pool)) {
  }
  return pool;
}

static void destroy_timer(Timer *timer) {
  if (timer->before) driver.cuEventDestroy_v2(timer->before);
  if (timer->after) driver.cuEventDestroy_v2(timer->after);
  free(timer);
}

static Timer *create_timer(CUcontext context) {
  Timer *timer = calloc(1, sizeof *timer);
  if (!timer || !DRIVER_OK(cuCtxPushCurrent_v2, context)) {
    free(timer);
    return NULL;
  }
  bool created = DRIVER_OK(cuEventCreate, &timer->before, CU_EVENT_DEFAULT) &&
                 DRIVER_OK(cuEventCreate, &timer->after, CU_EVENT_DEFAULT);
  driver.cuCtxPopCurrent_v2(&context);
  if (created) return timer;
  destroy_timer(timer);
  return NULL;
}

static Timer *take_timer(TimerPool *pool) {
  pthread_mutex_lock(&pool->lock);
  bool closed = pool->closed;
  Timer *timer = closed ? NULL : take_first(&pool->spare);
  pthread_mutex_unlock(&pool->lock);
  return timer || closed ? timer : create_timer(pool->context);
}

static void give_timer(TimerPool *pool, Timers *list, Timer *timer) {
  pthread_mutex_lock(&pool->lock);
  append(list, timer);
  size_t submitted = pool->submitted.count;
  pthread_mutex_unlock(&pool->lock);
  if (submitted > MOST_PENDING) collector_behind = true;
}

void events_before_work(Call *call) {
  TimerPool *pool = call->context ? pool_of(call->context) : NULL;
  call->timer = pool ? take_timer(pool) : NULL;
  if (call->timer && !DRIVER_OK(cuEventRecord, call->timer->before, call->stream)) {
    give_timer(pool, &pool->spare, call->timer);
    call->timer = NULL;
  }
  call->untimed = !call->timer;
}

void events_after_work(Call *call) {
  Timer *timer = call->timer;
  bool succeeded = call->record.result == CUDA_SUCCESS;
  if (!timer) {
    untimed += succeeded;
    return;
  }
  TimerPool *pool = call->context->timers;
  if (!succeeded || !DRIVER_OK(cuEventRecord, timer->after, call->stream)) {
    untimed += succeeded;
    give_timer(pool, &pool->spare, timer);
    return;
  }
  call->record.work_id = timer->work_id = 2 * call->record.id + 1;
  timer->stream_id = call->record.stream_id;
  timer->call_start_ns = call->record.start_ns;
  // A launch reaches the GPU at the end of its call, which may first have loaded the kernel.
  timer->earliest_ns = call->api->kind == KIND_LAUNCH ? call->record.end_ns : call->record.start_ns;
  give_timer(pool, &pool->submitted, timer);
}

static void record_times(Ring *ring, const EventClock *clock, const Timer *timer) {
  GpuTime time = {.work_id = timer->work_id};
  int64_t duration_ns = 0;
  if (!event_clock_time(clock, timer->after, &time.end_ns) ||
      !events_apart(timer->before, timer->after, &duration_ns)) {
    untimed++;
    return;
  }
  if (time.end_ns < timer->call_start_ns) time.end_ns = timer->call_start_ns;
  time.start_ns = time.end_ns - duration_ns;
  if (time.start_ns < timer->earliest_ns)
    time.start_ns = timer->earliest_ns < time.end_ns ? timer->earliest_ns : time.end_ns;
  ring_put_gpu_times(ring, &time, 1);
}

// Work on a stream finishes in order, so the rest of a stream is skipped after one that has not.
static void poll_timers(Ring *ring, TimerPool *pool, Timers *finished) {
  uint32_t busy_streams[STREAM_MARKS] = {0};
  Timers running = {0};
  for (Timer *timer; (timer = take_first(&pool->pending));) {
    uint32_t *mark = &busy_streams[timer->stream_id % STREAM_MARKS];
    CUresult status = *mark == timer->stream_id ? CUDA_ERROR_NOT_READY : driver.cuEventQuery(timer->after);
    if (status == CUDA_ERROR_NOT_READY)
      *mark = timer->stream_id;
    else if (status == CUDA_SUCCESS)
      record_times(ring, &pool->clock, timer);
    else
      untimed++;
    append(status == CUDA_ERROR_NOT_READY ? &running : finished, timer);
  }
  pool->pending = running;
}

// In any stricter mode, a query would invalidate a capture that the program has open.
static void swap_capture_mode(CUstreamCaptureMode *mode) {
  if (driver.cuThreadExchangeStreamCaptureMode) driver.cuThreadExchangeStreamCaptureMode(mode);
}

// Returns whether there was any work to look at.
static bool collect_pool(Ring *ring, TimerPool *pool) {
  pthread_mutex_lock(&pool->lock);
  append_all(&pool->pending, &pool->submitted);
  pthread_mutex_unlock(&pool->lock);
  if (!pool->pending.count) return false;

  Timers finished = {0};
  CUcontext context = pool->context;
  if (DRIVER_OK(cuCtxPushCurrent_v2, context)) {
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    swap_capture_mode(&mode);
    if (event_clock_update(&pool->clock) != CUDA_ERROR_NOT_READY) poll_timers(ring, pool, &finished);
    swap_capture_mode(&mode);
    driver.cuCtxPopCurrent_v2(&context);
  } else {
    untimed += pool->pending.count;
    append_all(&finished, &pool->pending);
  }
  pthread_mutex_lock(&pool->lock);
  append_all(&pool->spare, &finished);
  pthread_mutex_unlock(&pool->lock);
  return true;
}

static void record_untimed(Ring *ring) {
  uint64_t count = atomic_exchange(&untimed, 0);
  if (count)
    record_loss(ring, "gpu-times", count, "CUDA events could not time this work, as after a CUDA error");
}

bool events_collect(Ring *ring) {
  bool busy = false;
  pthread_mutex_lock(&collect_lock);
  for (TimerPool *pool = pools; pool; pool = pool->next) busy |= collect_pool(ring, pool);
  pthread_mutex_unlock(&collect_lock);
  record_untimed(ring);
  return busy;
}

static void drain_pool(Ring *ring, TimerPool *pool, int64_t deadline_ns) {
  while (collect_pool(ring, pool) && pool->pending.count && now_ns() < deadline_ns) sleep_ns(200 * NS_PER_US);
}

// Returns how much work has not finished.
static uint64_t drain_pools(Ring *ring, int64_t patience_ns) {
  uint64_t unfinished = 0;
  int64_t deadline_ns = now_ns() + patience_ns;
  pthread_mutex_lock(&collect_lock);
  for (TimerPool *pool = pools; pool; pool = pool->next) {
    drain_pool(ring, pool, deadline_ns);
    unfinished += pool->pending.count;
  }
  pthread_mutex_unlock(&collect_lock);
  record_untimed(ring);
  return unfinished;
}

bool events_drain(Ring *ring, int64_t patience_ns) { return !drain_pools(ring, patience_ns); }

void events_abandon(Ring *ring) {
  uint64_t unfinished = drain_pools(ring, 0);
  if (unfinished)
    record_loss(ring, "gpu-times", unfinished, "this work had not finished when the program ended");
}

static void set_closed(TimerPool *pool, bool closed) {
  pthread_mutex_lock(&pool->lock);
  pool->closed = closed;
  pthread_mutex_unlock(&pool->lock);
}

void events_close_context(Ring *ring, Context *context, int64_t patience_ns) {
  TimerPool *pool = context->timers;
  if (!pool) return;
  set_closed(pool, true);
  pthread_mutex_lock(&collect_lock);
  drain_pool(ring, pool, now_ns() + patience_ns);
  untimed += pool->pending.count;
  pthread_mutex_lock(&pool->lock);
  append_all(&pool->pending, &pool->spare);
  pthread_mutex_unlock(&pool->lock);
  for (Timer *timer; (timer = take_first(&pool->pending));) destroy_timer(timer);
  event_clock_destroy(&pool->clock);
  pthread_mutex_unlock(&collect_lock);
  record_untimed(ring);
}

void events_reopen_context(Context *context) {
  if (context->timers) set_closed(context->timers, false);
}
