#include "preload/gpu/collector.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "preload/call.h"
#include "preload/hooks/host.h"
#include "preload/recorder.h"
#include "preload/window.h"
#include "store/identity.h"

#define COST_PERIOD_NS (2 * NS_PER_S)
#define LONGEST_WAIT_NS NS_PER_S  // the collector may need a driver lock that waits for this very thread
enum { STOP_PATIENCE_S = 5 };

atomic_bool collector_behind;

static pthread_t collector;
static CollectorTick *collect;
static atomic_bool running;
static atomic_int woken;

static struct timespec duration_of(int64_t ns) { return (struct timespec){ns / NS_PER_S, ns % NS_PER_S}; }

void sleep_ns(int64_t duration_ns) {
  struct timespec duration = duration_of(duration_ns);
  syscall(SYS_nanosleep, &duration, NULL);  // unlike libc's, this is no cancellation point
}

void collector_wake(void) {
  if (!atomic_exchange(&woken, 1)) syscall(SYS_futex, &woken, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}

static void rest(int64_t duration_ns) {
  struct timespec duration = duration_of(duration_ns);
  syscall(SYS_futex, &woken, FUTEX_WAIT_PRIVATE, 0, &duration, NULL, 0);
  woken = 0;
}

static void *run(void *unused) {
  (void)unused;
  inside_cuwhy = true;
  Store *store = recorder_store();
  Ring *ring = store ? ring_acquire(store) : NULL;
  if (!ring) return NULL;
  int64_t cost_written_ns = now_ns();
  while (running) {
    window_tick(ring, store);
    int64_t pause_ns = collect(ring);
    collector_behind = false;
    // For a process that is killed before it can write its final figure.
    if (now_ns() - cost_written_ns > COST_PERIOD_NS) {
      calls_record_cost(ring);
      cost_written_ns = now_ns();
    }
    rest(pause_ns);
  }
  ring_release(ring);
  return NULL;
}

bool collector_start(CollectorTick *tick) {
  collect = tick;
  running = true;
  if (pthread_create(&collector, NULL, run, NULL) != 0) running = false;
  if (running) pthread_setname_np(collector, OWN_THREAD_PREFIX "collector");
  return running;
}

bool collector_stop(void) {
  if (!atomic_exchange(&running, false)) return true;
  collector_wake();
  struct timespec deadline;
  timespec_get(&deadline, TIME_UTC);
  deadline.tv_sec += STOP_PATIENCE_S;
  return pthread_timedjoin_np(collector, NULL, &deadline) == 0;
}

void collector_wait(Thread *thread) {
  int64_t start_ns = now_ns();
  collector_wake();
  while (collector_behind && running && now_ns() - start_ns < LONGEST_WAIT_NS) sleep_ns(100 * NS_PER_US);
  collector_behind = false;
  thread_own_time(thread, start_ns, "writer");
}
