// Records where a thread that uses CUDA is blocked outside CUDA.
#include <linux/futex.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "preload/base/next.h"
#include "preload/hooks/wait_table.h"
#include "preload/loader/driver_code.h"
#include "preload/recorder/clock_reads.h"
#include "preload/sampler/watch.h"
#include "preload/stack/stack.h"
#include "processor.h"

enum { SHORTEST_WAIT_NS = 100000, ARGUMENT_COUNT = 6 };

// Every hooked function takes at most six integers or pointers, and returns one.
#define PARAMETERS long a, long b, long c, long d, long e, long f
#define ARGUMENTS a, b, c, d, e, f
typedef long AnyFunction(PARAMETERS);

typedef struct {
  NextFunction next;
  WaitKind kind;
  Timeout timeout;
  int source;  // the argument that holds the descriptor or stream
} WaitHook;

typedef struct {
  WaitKind kind;
  Timeout timeout;
  long source;
  const void *caller;
  bool by_interpreter;
  int64_t start_ns;
} Wait;

static const char *descriptor_kind(int descriptor) {
  struct stat status;
  if (fstat(descriptor, &status) != 0) return "file";
  if (S_ISSOCK(status.st_mode)) return "socket";
  if (S_ISFIFO(status.st_mode)) return "pipe";
  if (S_ISCHR(status.st_mode) && isatty(descriptor)) return "terminal";
  bool is_event_or_timer = (status.st_mode & S_IFMT) == 0;
  return is_event_or_timer ? "poll" : "file";
}

static const char *kind_name(const Wait *wait) {
  static const char *const names[] = {[WAIT_SLEEP] = "sleep",
                                      [WAIT_THREAD] = "thread",
                                      [WAIT_GIL] = "gil",
                                      [WAIT_SOCKET] = "socket",
                                      [WAIT_POLL] = "poll"};
  if (wait->kind == WAIT_DESCRIPTOR) return descriptor_kind((int)wait->source);
  if (wait->kind == WAIT_STREAM) return descriptor_kind(fileno_unlocked((FILE *)wait->source));
  return names[wait->kind];
}

static void show_to_sampler(Watch *watch, const Wait *wait) {
  if (wait->kind == WAIT_GIL)
    watch_note_wait(watch, (uintptr_t)wait->source);
  else
    watch_note_wait(watch, wait->kind == WAIT_THREAD && wait->by_interpreter ? PYTHON_LOCK_WAIT : OTHER_WAIT);
}

static void begin_wait(const Thread *thread, Wait *wait) {
  int saved_errno = host_enter();
  wait->start_ns = now_ns();
  wait->by_interpreter = stack_is_interpreter_code(wait->caller);
  if (wait->by_interpreter && wait->timeout == TIMEOUT_CONDITION) wait->kind = WAIT_GIL;
  if (wait->timeout >= TIMEOUT_DEADLINE) clock_drop_deadline_read(wait->start_ns);
  if (wait->by_interpreter && wait->kind != WAIT_GIL) clock_drop_reads_of_instruction();
  if (wait->kind == WAIT_GIL && thread->callback_in_flight) thread->callback_in_flight->gil = GIL_AWAITED;
  show_to_sampler(thread->watch, wait);
  host_leave(saved_errno);
}

static void end_wait(const Wait *wait) {
  Thread *thread = this_thread;
  if (!thread) return;
  int saved_errno = host_enter();
  int64_t end_ns = now_ns();
  int64_t duration_ns = end_ns - wait->start_ns;
  watch_note_wait(thread->watch, NO_WAIT);
  if (wait->kind == WAIT_GIL && thread->callback_in_flight) {
    thread->callback_gil_ns += duration_ns;
    thread->callback_in_flight->gil = GIL_UNKNOWN;
  }
  if (duration_ns >= SHORTEST_WAIT_NS && window_open()) {
    clock_write_held(thread);
    uint32_t stack_id = stack_capture(thread->stacks, thread->ring, (uintptr_t)wait->caller);
    RING_ROW(thread->ring, TABLE_WAITS, value_id(thread->id), value_int(wait->start_ns),
             value_int(duration_ns), value_text(kind_name(wait)), value_id(stack_id));
    if (thread->watch) stack_timer_begin_run(&thread->watch->timer, (Run){end_ns, stack_id});
    thread_own_time(thread, end_ns, "describe");
  }
  if (wait->kind != WAIT_GIL && (wait->by_interpreter || wait->timeout == TIMEOUT_CONDITION)) {
    clock_expect_deadline_check(wait->by_interpreter);
  }
  host_leave(saved_errno);
}

static const Thread *waiting_thread(const void *caller) {
  const Thread *thread = host_recorded_thread();
  return thread && !is_driver_code(caller) ? thread : NULL;
}

static bool has_buffered_input(const FILE *stream) { return stream->_IO_read_ptr < stream->_IO_read_end; }

static void refine(Wait *wait, const long arguments[ARGUMENT_COUNT]) {
  if (wait->timeout == TIMEOUT_BY_FLAGS) {
    wait->timeout = arguments[1] & TIMER_ABSTIME ? TIMEOUT_DEADLINE : TIMEOUT_NONE;
  }
  bool watches_nothing = wait->kind == WAIT_POLL && (int)wait->source == 0;
  if (watches_nothing) wait->kind = WAIT_SLEEP;
}

// The real function runs with nothing held or set, so the thread can be cancelled in it.
static long pass_through(PARAMETERS, WaitHook *hook, const void *caller) {
  AnyFunction *next = next_function(&hook->next);
  if (!next) {
    errno = ENOSYS;
    return -1;
  }
  const Thread *thread = waiting_thread(caller);
  if (!thread) return next(ARGUMENTS);
  const long arguments[] = {ARGUMENTS};
  Wait wait = {hook->kind, hook->timeout, arguments[hook->source], caller, false, 0};
  if (wait.kind == WAIT_STREAM && has_buffered_input((FILE *)wait.source)) return next(ARGUMENTS);
  refine(&wait, arguments);
  begin_wait(thread, &wait);
  long result = next(ARGUMENTS);
  end_wait(&wait);
  return result;
}

#define X(name, version, kind, timeout, source)                                                    \
  static WaitHook about_##name = {{#name, version, NULL}, WAIT_##kind, TIMEOUT_##timeout, source}; \
  HOOK_EXPORT long hook_##name(PARAMETERS) __asm__(#name);                                         \
  long hook_##name(PARAMETERS) { return pass_through(ARGUMENTS, &about_##name, __builtin_return_address(0)); }
WAIT_HOOKS(X)
#undef X

// For wait_syscall.S. Allocators make system calls while they start, when dlsym is not safe to call.
long (*wait_next_syscall)(long number, PARAMETERS) = kernel_syscall;

// C++ futures, abseil and Rust block through syscall(SYS_futex, ...).
long wait_futex(long number, PARAMETERS);
long wait_futex(long number, PARAMETERS) {
  int operation = (int)b & FUTEX_CMD_MASK;
  const void *caller = __builtin_return_address(0);
  const Thread *thread =
      operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET ? waiting_thread(caller) : NULL;
  if (!thread) return wait_next_syscall(number, ARGUMENTS);
  Wait wait = {.kind = WAIT_THREAD, .timeout = d ? TIMEOUT_DEADLINE : TIMEOUT_NONE, .caller = caller};
  begin_wait(thread, &wait);
  long result = wait_next_syscall(number, ARGUMENTS);
  end_wait(&wait);
  return result;
}

// A later lookup could happen in a signal handler, or clear an error that the program has yet to fetch.
__attribute__((constructor(101))) static void find_waits(void) {
  wait_next_syscall = dlsym(RTLD_NEXT, "syscall");
#define X(name, ...) next_function(&about_##name.next);
  WAIT_HOOKS(X)
#undef X
  dlerror();
}
