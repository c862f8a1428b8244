#include "preload/sampler/stack_timer.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <time.h>

#include "preload/base/time.h"
#include "preload/sampler/peek.h"
#include "preload/sampler/shortfall.h"
#include "preload/sampler/signal_stack.h"
#include "store/sandbox.h"
#include "time_units.h"

// glibc keeps this signal for setuid in programs with threads. It lets no program handle, ignore, block or
// wait for it, so the program cannot notice it, and it is never left pending for a later ppoll to meet.
enum { TIMER_SIGNAL = 33, NO_TIMER = -1 };

typedef void Handler(int number, siginfo_t *info, void *context);

static Handler *glibc_handler;
static atomic_bool enabled;

// glibc keeps a thread's control block just above its stack, and what follows that is not ours to touch.
static size_t bytes_to_copy(uintptr_t start) {
  uintptr_t to_top = (uintptr_t)pthread_self() - start;
  return to_top < SNAPSHOT_BYTES ? to_top : SNAPSHOT_BYTES;
}

static bool take_snapshot(StackTimer *timer, const ucontext_t *context) {
  if (inside_cuwhy || !this_thread) return false;
  Snapshot *snapshot = &timer->snapshot;
  snapshot->registers = registers_at_signal(context);
  snapshot->time_ns = now_ns();
  snapshot->run = stack_timer_run(timer);
  snapshot->start = snapshot->registers.stack - RED_ZONE_BYTES;
  snapshot->bytes = peek_now(snapshot->start, snapshot->stack, bytes_to_copy(snapshot->start));
  return true;
}

static void on_signal(int number, siginfo_t *info, void *context) {
  if (info->si_code != SI_TIMER) {
    glibc_handler(number, info, context);
    return;
  }
  StackTimer *timer = info->si_value.sival_ptr;
  int saved_errno = errno;
  // The program can change its signal stack past the hook.
  if (!signal_stack_holds((uintptr_t)context)) {
    shortfall_note(SHORT_SIGNAL_STACK);
    stack_timer_cancel(timer);
  } else if (timer->phase == TIMER_ARMED) {
    timer->phase = take_snapshot(timer, context) ? TIMER_TAKEN : TIMER_IDLE;
  }
  errno = saved_errno;
}

static bool exchange_action(const KernelSignalAction *wanted, KernelSignalAction *previous) {
  return kernel_syscall(SYS_rt_sigaction, TIMER_SIGNAL, (long)wanted, (long)previous, sizeof wanted->mask, 0,
                        0) == 0;
}

// glibc has installed its own handler by the time that a process has a second thread.
static bool install_handler(void) {
  KernelSignalAction action = {0};
  if (!exchange_action(NULL, &action) || !(action.flags & SA_SIGINFO)) return false;
  if (action.handler == (void *)on_signal) return true;
  if (action.handler == (void *)SIG_DFL || action.handler == (void *)SIG_IGN) return false;
  glibc_handler = (Handler *)action.handler;
  action.handler = (void *)on_signal;
  // Otherwise a handler of the program's that jumps out of ours would leave the signal blocked.
  action.flags |= SA_ONSTACK | SA_RESTART | SA_NODEFER;
  // The kernel gives a blocked signal to another thread, whose system call then fails. But with these two,
  // Boehm's collector stops a thread, and scans its stack from wherever the handler runs.
  action.mask = 1UL << (SIGPWR - 1) | 1UL << (SIGXCPU - 1);
  return exchange_action(&action, NULL);
}

// gVisor, whose timers do interrupt, gives a release from before that.
static bool kernel_has_quiet_timers(void) {
  struct utsname system;
  if (uname(&system) != 0) return false;
  char *rest = NULL;
  long major = strtol(system.release, &rest, 10);
  long minor = *rest == '.' ? strtol(rest + 1, NULL, 10) : 0;
  return major > QUIET_TIMERS_MAJOR || (major == QUIET_TIMERS_MAJOR && minor >= QUIET_TIMERS_MINOR);
}

static bool is_under_valgrind(void) {
  const char *preloads = getenv("LD_PRELOAD");
  return preloads && strstr(preloads, "vgpreload_");
}

void stack_timers_enable(void) {
  if (!sandbox_spares(RISK_TIMERS))
    shortfall_note(SHORT_NO_TIMER);
  else if (!kernel_has_quiet_timers())
    shortfall_note(SHORT_OLD_KERNEL);
  else if (is_under_valgrind())
    shortfall_note(SHORT_VALGRIND);
  else
    enabled = true;
}

void stack_timers_disable(void) { enabled = false; }

void stack_timer_create(StackTimer *timer, int32_t tid, bool is_wanted) {
  timer->id = NO_TIMER;
  timer->phase = TIMER_IDLE;
  if (!enabled || !is_wanted) return;
  if (!install_handler()) {
    shortfall_note(SHORT_SIGNAL_TAKEN);
    return;
  }
  struct sigevent event = {
      .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = TIMER_SIGNAL, .sigev_value.sival_ptr = timer};
  event._sigev_un._tid = tid;
  int id = NO_TIMER;
  if (kernel_syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, (long)&event, (long)&id, 0, 0, 0) != 0) {
    shortfall_note(SHORT_NO_TIMER);
    return;
  }
  timer->id = id;
  if (signal_stack_provide()) return;
  shortfall_note(SHORT_SIGNAL_STACK);
  stack_timer_cancel(timer);
}

// The sampler may still try to arm it. That fails, since the kernel counts ids upwards and does not reuse
// them.
void stack_timer_cancel(StackTimer *timer) {
  int id = atomic_exchange(&timer->id, NO_TIMER);
  if (id != NO_TIMER && sandbox_spares(RISK_TIMERS)) kernel_syscall(SYS_timer_delete, id, 0, 0, 0, 0, 0);
}

void stack_timer_destroy(StackTimer *timer) {
  stack_timer_cancel(timer);
  if (sandbox_spares(RISK_TIMERS)) signal_stack_withdraw();
}

// A handler that is left by other means keeps its timer for good, since its frame may still be needed.
void stack_timer_note_jump(StackTimer *timer, uintptr_t target) {
  TimerPhase armed = TIMER_ARMED;
  if (signal_stack_holds((uintptr_t)__builtin_frame_address(0)) && !signal_stack_holds(target))
    atomic_compare_exchange_strong(&timer->phase, &armed, TIMER_IDLE);
}

static bool is_handled(int number) {
  struct sigaction action;
  return sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_DFL &&
         action.sa_handler != SIG_IGN;
}

void stack_timer_arm(StackTimer *timer) {
  static const struct itimerspec at_next_tick = {.it_value.tv_nsec = 10 * NS_PER_US};
  int id = timer->id;
  if (!enabled || id == NO_TIMER || timer->phase != TIMER_IDLE) return;
  // A profiler's signal comes at the same tick. It would find the thread in our handler.
  if (is_handled(SIGPROF) || is_handled(SIGVTALRM)) {
    shortfall_note(SHORT_OWN_PROFILER);
    enabled = false;
    return;
  }
  timer->phase = TIMER_ARMED;
  if (kernel_syscall(SYS_timer_settime, id, 0, (long)&at_next_tick, 0, 0, 0) == 0) return;
  if (errno != EINVAL && errno != ESRCH) shortfall_note(SHORT_NO_TIMER);  // else the thread has just ended
}

const Snapshot *stack_timer_take(StackTimer *timer) {
  if (timer->phase != TIMER_TAKEN) return NULL;
  timer->phase = TIMER_IDLE;
  return &timer->snapshot;
}
