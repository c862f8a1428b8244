// Native code whose samples must name the right lines.
#include <dlfcn.h>
#include <signal.h>
#include <sys/syscall.h>

#include <cudaProfiler.h>
#include "tests/programs/program.h"

static void work(long ns) {
  for (long end = thread_cpu_ns() + ns; thread_cpu_ns() < end;)
    for (volatile int i = 0; i < 50000; i++) continue;  // @work
}

// A turn is no multiple of the kernel's tick, which would meet the same spots each time.
static void two_gaps(void) {
  use_device(0);
  REPEAT(150) {
    SPIN(NULL, US);
    work(6300 * US);  // @long-gap
    SPIN(NULL, US);
    work(2100 * US);  // @short-gap
  }
}

static int compare(const void *left, const void *right) { return *(const int *)left - *(const int *)right; }

static void sort_numbers(void) {
  static int numbers[100000];
  for (long end = thread_cpu_ns() + 200 * MS; thread_cpu_ns() < end;) {
    REPEAT(100000) numbers[i] = (int)(i * 7919L % 100003);
    qsort(numbers, 100000, sizeof *numbers, compare);
  }
}

static void under_large_frame(void) {
  volatile char buffer[200000];
  buffer[0] = 0;
  work(200 * MS + buffer[0]);
}

static void under_aligned_frame(void) {
  _Alignas(128) volatile char aligned[128];
  volatile char sized[strlen(variant)];
  aligned[0] = sized[0] = 0;
  work(200 * MS + aligned[0] + sized[0]);
}

static void work_in_handler(int number) { work(number ? 200 * MS : 0); }

static void in_handler(void) {
  signal(SIGUSR1, work_in_handler);
  raise(SIGUSR1);
}

static void *work_then_exit(void *unused) {
  CHECK(cuCtxSetCurrent(gpu.context));
  SYNC();
  work(200 * MS);  // @after-main
  exit(unused != NULL);
}

static void after_main(void) {
  use_device(0);
  start_thread(work_then_exit, NULL);
  pthread_exit(NULL);
}

static void through(void) {
  use_device(0);
  void (*inner)(void) = is("library")   ? sort_numbers
                        : is("large")   ? under_large_frame
                        : is("aligned") ? under_aligned_frame
                                        : in_handler;
  inner();  // @through
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void *lock_after_a_call(void *unused) {
  CHECK(cuCtxSetCurrent(gpu.context));
  SYNC();
  pthread_mutex_lock(&lock);  // @locked-out
  pthread_mutex_unlock(&lock);
  return unused;
}

// One wait is in a call, one in a function that cuwhy hooks, and one in a function that it does not.
static void blocked(void) {
  use_device(0);
  SPIN(NULL, 300 * MS);
  SYNC();
  pthread_mutex_lock(&lock);
  pthread_t other = start_thread(lock_after_a_call, NULL);
  usleep(400000);  // @sleep
  pthread_mutex_unlock(&lock);
  pthread_join(other, NULL);
}

// As the C library is built by some distributions: the frame pointer is all that leads to the caller.
__attribute__((noinline)) static void sleep_in_framed_function(void) {
  struct timespec duration = {0, 200 * MS};
  syscall(SYS_nanosleep, &duration, NULL);
}

static void blocked_in_frame(void) {
  use_device(0);
  sleep_in_framed_function();  // @framed
}

static void idle_threads(void) {
  enum { THREADS = 300 };
  pthread_t threads[THREADS];
  use_device(0);
  pthread_mutex_lock(&lock);
  REPEAT(THREADS) threads[i] = start_thread(lock_after_a_call, NULL);
  sleep_ns(2000 * MS);
  SYNC();
  work(300 * MS);
  pthread_mutex_unlock(&lock);
  REPEAT(THREADS) pthread_join(threads[i], NULL);
}

static void reloads(void) {
  use_device(0);
  REPEAT(200) {
    void *library = dlopen(variant, RTLD_NOW);
    void (*run)(void) = (void (*)(void))dlsym(library, "run");
    if (run) run();
    CHECK(dlclose(library));
  }
}

static void windows(void) {
  use_device(0);
  REPEAT(2) {
    work(100 * MS);  // @paused
    CHECK(cuProfilerStart());
    work(100 * MS);  // @recorded
    CHECK(cuProfilerStop());
  }
}

static void *open_window(void *unused) {
  sleep_ns(50 * MS);
  CHECK(cuCtxSetCurrent(gpu.context));
  CHECK(cuProfilerStart());
  return unused;
}

static void *work_across_opening(void *unused) {
  CHECK(cuCtxSetCurrent(gpu.context));
  SPIN(NULL, is("in_call") ? 500 * MS : US);
  start_thread(open_window, NULL);
  SYNC();
  work(400 * MS);  // @under-way
  return unused;
}

static void late_window(void) {
  use_device(0);
  if (is("new_thread"))
    pthread_join(start_thread(work_across_opening, NULL), NULL);
  else
    work_across_opening(NULL);
}

// 20 ms is a multiple of every kernel's tick but the rarest. The loop begins just after one.
static void paced(void) {
  struct timespec due, tick;
  use_device(0);
  clock_gettime(CLOCK_MONOTONIC_COARSE, &tick);
  do clock_gettime(CLOCK_MONOTONIC_COARSE, &due);
  while (due.tv_nsec == tick.tv_nsec);
  clock_gettime(CLOCK_MONOTONIC, &due);
  for (long step = 1; step <= 100; step++) {
    long due_ns = due.tv_nsec + step * 20 * MS - 600 * US;
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
                    &(struct timespec){due.tv_sec + due_ns / (1000 * MS), due_ns % (1000 * MS)}, NULL);
    compute_ns(1500 * US);  // @decode
    compute_ns(1500 * US);  // @resize
    SPIN(NULL, US);
  }
}

static void killed(void) {
  use_device(0);
  work(500 * MS);
  raise(SIGKILL);
}

// The sandbox closes in while the sampler runs.
static void confined_later(void) {
  use_device(0);
  work(100 * MS);
  void (*deny)(unsigned) = (void (*)(unsigned))dlsym(RTLD_DEFAULT, "sandbox_deny");
  if (deny) deny(SYS_process_vm_readv);
  work(100 * MS);
}

SCENARIOS(SCENARIO(two_gaps), SCENARIO(through), SCENARIO(after_main), SCENARIO(blocked),
          SCENARIO(blocked_in_frame), SCENARIO(idle_threads), SCENARIO(reloads), SCENARIO(windows),
          SCENARIO(late_window), SCENARIO(paced), SCENARIO(killed), SCENARIO(confined_later))
