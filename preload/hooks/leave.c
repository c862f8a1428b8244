// Saves the last GPU times of a process that ends, and notices where a signal handler leaves a CUDA call
// for good. These calls are made from signal handlers and after vfork, so the collector does the work.
#include "preload/base/leaving_calls.h"
#include "preload/base/next.h"
#include "preload/recorder/call.h"
#include "preload/recorder/ending.h"
#include "preload/sampler/watch.h"
#include "processor.h"

typedef void Before(long first, long second);

typedef struct {
  NextFunction next;
  Before *before;
} LeavingCall;

enum { NO_STATUS = -1, STATUS_MASK = 0xff };

// Queued work is awaited here, while the state that the program's other threads use is still whole.
static void begin_exit(void *unused) {
  (void)unused;
  static THREAD_LOCAL bool has_begun;
  if (has_begun) return;
  has_begun = true;
  call_abandon_below(UINTPTR_MAX);
  ending_prepare(NULL, NO_STATUS);
}

static void before_exit(long status, long unused) {
  (void)status, (void)unused;
  begin_exit(NULL);
}

static void before_exit_at_once(long status, long unused) {
  (void)unused;
  ending_prepare("_exit", (int)(status & STATUS_MASK));
}

static void before_exit_by_syscall(long number, long status) {
  (void)number;
  before_exit_at_once(status, 0);
}

static void before_daemon(long first, long second) {
  (void)first, (void)second;
  ending_prepare("_exit", NO_STATUS);
}

static void before_exec(long first, long second) {
  (void)first, (void)second;
  ending_prepare("exec", NO_STATUS);
}

static void before_jump(long buffer, long unused) {
  (void)unused;
  uintptr_t target = jump_stack_pointer((const struct __jmp_buf_tag *)buffer);
  call_abandon_below(target);
  if (this_thread && this_thread->watch) stack_timer_note_jump(&this_thread->watch->timer, target);
}

#define DEFINE(symbol, before) LeavingCall leaving_##symbol = {{.name = #symbol}, before};
LEAVING_CALLS(DEFINE)
LeavingCall leaving_exit_by_syscall = {{.name = "syscall"}, before_exit_by_syscall};

int at_thread_exit(void (*destructor)(void *), void *argument,
                   void *owner) __asm__("__cxa_thread_atexit_impl");

__attribute__((constructor)) static void watch_leaving_calls(void) {
  // dlsym is not safe where these are called.
#define FIND(symbol, before) next_function(&leaving_##symbol.next);
  LEAVING_CALLS(FIND)
  next_function(&leaving_exit_by_syscall.next);
  // A return from main passes no hook, but runs the main thread's destructors before any exit handler.
  at_thread_exit(begin_exit, NULL, &leaving_exit);
}

void *before_leaving(long first, long second, LeavingCall *call) {
  int saved_errno = errno;
  call->before(first, second);
  errno = saved_errno;
  return next_function(&call->next);
}
