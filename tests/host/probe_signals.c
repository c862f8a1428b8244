// Interrupts captures, and the interpreter, with signals.
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "tests/host/probe.h"

enum { WARM_CAPTURES = 3, HOLD_AFTER_NS = 200000 };

static atomic_int held_count;
static atomic_bool released;

// NOLINTNEXTLINE(bugprone-signal-handler): a bare system call is safe there
static void nap(long ns) { syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = ns}, NULL); }

static void hold(int number) {
  (void)number;
  held_count++;
  while (!released) nap(50000000);
}

static void release(void) {
  released = true;
  nap(200000000);
}

void probe_work_until_held(void) {
  if (!held_count) {
    signal(SIGUSR1, hold);
    atexit(release);
  }
  timer_t timer;
  struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGUSR1};
  event._sigev_un._tid = (pid_t)syscall(SYS_gettid);
  timer_create(CLOCK_MONOTONIC, &event, &timer);
  // A stack that is already known takes no lock, which a held thread would keep.
  for (volatile long count = 0; !released; count++) {
    probe_work();
    if (count == WARM_CAPTURES)
      timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = HOLD_AFTER_NS}, NULL);
  }
  for (;;) nap(50000000);
}

int probe_held_count(void) { return held_count; }

static void read_clock(int number) {
  (void)number;
  clock_gettime(CLOCK_MONOTONIC, &(struct timespec){0});
}

void probe_read_clock_in_handler(int period_us) {
  signal(SIGALRM, read_clock);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, period_us}, {0, period_us}}, NULL);
}
