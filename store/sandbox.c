#include "store/sandbox.h"

#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "store/system.h"

enum { ALL_RISKS = (1 << RISK_COUNT) - 1, CHILD_STACK_BYTES = 64 << 10, STATUS_BYTES = 8 << 10 };

static atomic_uint fatal_risks;

// Sanitizers take clone() for a fork.
int plain_clone(int (*run)(void *), void *stack, int flags, void *argument, ...) __asm__("__clone");

// A filter sees only the numbers, so the calls need not succeed.
__attribute__((no_sanitize("address", "thread"))) static int take_risks(void *argument) {
  uintptr_t risks = (uintptr_t)argument;
  if (risks & 1 << RISK_CLOSE_RANGE) syscall(CLOSE_RANGE_CALL, 0U, ~0U, CLOSE_RANGE_UNSHARES);
  if (risks & 1 << RISK_UNSHARE) syscall(SYS_unshare, CLONE_FILES);
  if (risks & 1 << RISK_PEEKING) syscall(SYS_process_vm_readv, 0L, NULL, 0L, NULL, 0L, 0L);
  if (risks & 1 << RISK_TIMERS) {
    int timer = 0;
    syscall(SYS_timer_create, (long)CLOCK_THREAD_CPUTIME_ID, NULL, &timer);
    syscall(SYS_timer_settime, (long)timer, 0L, &(struct itimerspec){0}, NULL);
    syscall(SYS_timer_delete, (long)timer);
    syscall(SYS_sigaltstack, NULL, NULL);
  }
  return 0;
}

// The child shares the memory, so nothing is copied. Its end sends no signal, which also hides it from wait.
static bool child_survives(uintptr_t risks) {
  static _Alignas(16) char stack[CHILD_STACK_BYTES];
  int status = -1;
  int child = plain_clone(take_risks, stack + sizeof stack, CLONE_VM | CLONE_VFORK, (void *)risks);
  return child > 0 && syscall(SYS_wait4, child, &status, __WALL, NULL) == child && status == 0;
}

static unsigned find_fatal_risks(void) {
  if (child_survives(ALL_RISKS)) return 0;
  unsigned fatal = 0;
  for (int risk = 0; risk < RISK_COUNT; risk++)
    if (!child_survives(1U << risk)) fatal |= 1U << risk;
  return fatal;
}

static bool may_have_filter(void) {
  static char status[STATUS_BYTES];
  return !read_small_file("/proc/thread-self/status", status, sizeof status) ||
         !strstr(status, "\nSeccomp:\t0");
}

void sandbox_probe(void) {
  fatal_risks = 0;
  if (!may_have_filter()) return;
  // None of the program's handlers may run in the child.
  sigset_t all, previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  // A limit would not do: a core that goes to a pipe ignores it, and before Linux 5.16 even the attempt to
  // dump one kills all that share the memory.
  bool was_dumpable = prctl(PR_GET_DUMPABLE, 0L, 0L, 0L, 0L) == 1;
  if (was_dumpable) prctl(PR_SET_DUMPABLE, 0L, 0L, 0L, 0L);
  fatal_risks = find_fatal_risks();
  if (was_dumpable) prctl(PR_SET_DUMPABLE, 1L, 0L, 0L, 0L);
  pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

bool sandbox_spares(Risk risk) { return !(fatal_risks & 1U << risk); }

void sandbox_distrust(void) { fatal_risks = ALL_RISKS; }
