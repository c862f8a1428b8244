#include "preload/recorder/thread.h"

#include <pthread.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "preload/base/pages.h"
#include "preload/base/time.h"
#include "preload/objects/held.h"
#include "preload/objects/stream.h"
#include "preload/recorder/call.h"
#include "preload/recorder/clock_reads.h"
#include "preload/recorder/ranges.h"
#include "preload/recorder/recorder.h"
#include "preload/sampler/sampler.h"
#include "preload/stack/stack.h"
#include "store/system.h"

static pthread_key_t end_key;
static atomic_uint last_thread_id;

static void record_thread(const Thread *thread, Value end_ns) {
  char name[17] = "";
  prctl(PR_GET_NAME, name);
  HELD_ROW(thread->ring, held_key(HELD_THREAD, thread->id), TABLE_THREADS, value_int(thread->id),
           value_int(thread->tid), value_text(name), value_int(thread->first_ns), end_ns);
}

void thread_flush(Thread *thread) {
  calls_flush_polls(thread);
  clock_flush(thread);
  ranges_thread_end(thread);
  record_thread(thread, value_null());  // it may have been renamed
}

static void end_thread(void *state) {
  Thread *thread = state;
  if (!thread->ring) return;
  bool was_inside = inside_cuwhy;
  inside_cuwhy = true;
  sampler_forget_thread(thread);
  thread_flush(thread);
  record_thread(thread, value_int(now_ns()));
  streams_end_with(thread);
  held_end_now(held_key(HELD_THREAD, thread->id));
  thread->call_in_flight->start_ns = 0;  // it may have been cancelled inside a call
  calls_note_thread_is_outside();
  this_thread = NULL;
  stack_cache_destroy(thread->stacks);
  ring_release(thread->ring);
  pages_unmap(thread, sizeof *thread);
  inside_cuwhy = was_inside;
}

static void create_key(void) { pthread_key_create(&end_key, end_thread); }

static Thread *create_thread(Store *store, int64_t first_ns) {
  Thread *thread = pages_map(sizeof *thread);
  if (!thread) return NULL;
  madvise(thread, sizeof *thread, MADV_WIPEONFORK);
  thread->stacks = stack_cache_create();
  thread->ring = thread->stacks ? ring_acquire(store) : NULL;
  if (!thread->ring) {
    stack_cache_destroy(thread->stacks);
    pages_unmap(thread, sizeof *thread);
    return NULL;
  }
  thread->call_in_flight = ring_in_flight(thread->ring, IN_FLIGHT_CALL);
  thread->id = ++last_thread_id;
  thread->tid = this_tid();
  thread->first_ns = first_ns;
  return thread;
}

Thread *thread_attach(void) {
  if (this_thread) return this_thread;
  int64_t first_ns = now_ns();
  int cancel_state = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  Store *store = recorder_store();
  Thread *thread = store ? create_thread(store, first_ns) : NULL;
  if (thread) {
    static pthread_once_t key_created = PTHREAD_ONCE_INIT;
    pthread_once(&key_created, create_key);
    pthread_setspecific(end_key, thread);
    held_begin(held_key(HELD_THREAD, thread->id), 0);
    record_thread(thread, value_null());
    thread_own_time(thread, first_ns, "start-up");
    this_thread = thread;
  }
  pthread_setcancelstate(cancel_state, NULL);
  return thread;
}

// A signal handler may fork in the middle of a hook, which then goes on in the child.
void thread_before_fork(void) {
  if (this_thread) madvise(this_thread, sizeof *this_thread, MADV_KEEPONFORK);
}

void thread_after_fork_in_parent(void) {
  if (this_thread) madvise(this_thread, sizeof *this_thread, MADV_WIPEONFORK);
}

void thread_after_fork_in_child(void) {
  if (this_thread) pthread_setspecific(end_key, NULL);
  this_thread = NULL;
}
