// When operations run, and the one thread that runs every callback.
#include <signal.h>
#include <time.h>

#include "tests/sim/driver/driver.h"

// Sleeps overshoot by about this much, so the rest of a wait spins.
static const int64_t SPIN_NS = 80 * US;

static pthread_cond_t callback_ended = PTHREAD_COND_INITIALIZER;
static pthread_cond_t callback_added;
static Op *ready_callbacks;  // by start time

int64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000 * MS + time.tv_nsec;
}

static struct timespec as_timespec(int64_t ns) {
  return (struct timespec){ns / (1000 * MS), ns % (1000 * MS)};
}

void sleep_until(int64_t time_ns) {
  struct timespec wake = as_timespec(time_ns - SPIN_NS);
  for (int64_t left = time_ns - now(); left > 0; left = time_ns - now())
    if (left > SPIN_NS) clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &wake, NULL);
}

void sim_start_thread(void *(*run)(void *)) {
  sigset_t all, before;
  pthread_t thread;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  if (pthread_create(&thread, NULL, run, NULL)) abort();
  pthread_detach(thread);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}

Op *op_new(int64_t earliest_ns, int64_t duration_ns) {
  Op *op = allocate(sizeof *op);
  *op = (Op){.references = 1, .waiting = 1, .start_ns = earliest_ns, .duration_ns = duration_ns};
  return op;
}

Op *op_retain(Op *op) {
  if (op) op->references++;
  return op;
}

void op_release(Op *op) {
  if (op && --op->references == 0) free(op);
}

void op_assign(Op **slot, Op *op) {
  op_retain(op);
  op_release(*slot);
  *slot = op;
}

void op_follow(Op *op, Op *earlier) {
  if (!earlier) return;
  if (earlier->timed) {
    op->start_ns = MAX(op->start_ns, earlier->end_ns);
  } else {
    op->waiting++;
    list_add(&earlier->successors, op);
  }
}

static void queue_callback(Op *op);

static bool is_callback(const Op *op) { return op->callback.function || op->callback.stream_function; }

// Times the operation and all that waited only for it. Drops the reference that each held on itself.
static void settle(Op *op) {
  for (op->next = NULL; op;) {
    op->end_ns = op->start_ns + op->duration_ns;
    op->timed = true;
    Op *pending = op->next;
    for (size_t i = 0; i < op->successors.count; i++) {
      Op *successor = op->successors.items[i];
      successor->start_ns = MAX(successor->start_ns, op->end_ns);
      if (--successor->waiting) continue;
      if (is_callback(successor)) {
        queue_callback(successor);
      } else {
        successor->next = pending;
        pending = successor;
      }
    }
    list_clear(&op->successors);
    op_release(op);
    op = pending;
  }
}

Op *op_commit(Op *op) {
  op_retain(op);
  if (--op->waiting) return op;
  if (is_callback(op))
    queue_callback(op);
  else
    settle(op);
  return op;  // NOLINT(clang-analyzer-unix.Malloc): the caller's reference remains
}

// Older GPUs take long to wake the thread and to resume the stream, and do so for one callback at a time.
static void run_callback(Op *op) {
  const Callback *callback = &op->callback;
  pthread_mutex_unlock(&driver_lock);
  sleep_until(now() + settings.callback_delay_ns);
  if (callback->function)
    callback->function(callback->data);
  else
    callback->stream_function(callback->stream, CUDA_SUCCESS, callback->data);
  sleep_until(now() + settings.callback_delay_ns);
  pthread_mutex_lock(&driver_lock);
  op->duration_ns = now() - op->start_ns;
  settle(op);
  pthread_cond_broadcast(&callback_ended);
}

static void *run_callbacks(void *unused) {
  in_callback = true;
  pthread_mutex_lock(&driver_lock);
  for (;;) {
    Op *op = ready_callbacks;
    if (!op) {
      pthread_cond_wait(&callback_added, &driver_lock);
    } else if (op->start_ns > now()) {
      struct timespec due = as_timespec(op->start_ns);
      pthread_cond_timedwait(&callback_added, &driver_lock, &due);
    } else {
      ready_callbacks = op->next;
      run_callback(op);
    }
  }
  return unused;
}

static void start_callback_thread(void) {
  pthread_condattr_t attributes;
  pthread_condattr_init(&attributes);
  pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
  pthread_cond_init(&callback_added, &attributes);
  sim_start_thread(run_callbacks);
}

static void queue_callback(Op *op) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, start_callback_thread);
  Op **link = &ready_callbacks;
  while (*link && (*link)->start_ns <= op->start_ns) link = &(*link)->next;
  op->next = *link;
  *link = op;
  pthread_cond_signal(&callback_added);
}

bool op_done(const Op *op) { return !op || (op->timed && op->end_ns <= now()); }

void op_wait(Op *op) {
  if (op_done(op)) return;
  op_retain(op);
  while (!op->timed) pthread_cond_wait(&callback_ended, &driver_lock);
  int64_t end_ns = op->end_ns;
  op_release(op);
  pthread_mutex_unlock(&driver_lock);
  sleep_until(end_ns);
  pthread_mutex_lock(&driver_lock);
}

bool sim_activity_times(const Activity *activity, int64_t *start_ns, int64_t *end_ns) {
  pthread_mutex_lock(&driver_lock);
  bool done = op_done(activity->last);
  *start_ns = activity->first->start_ns;
  *end_ns = activity->last->end_ns;
  pthread_mutex_unlock(&driver_lock);
  return done;
}

void sim_activity_release(const Activity *activity) {
  pthread_mutex_lock(&driver_lock);
  op_release(activity->first);
  op_release(activity->last);
  pthread_mutex_unlock(&driver_lock);
}
