#include "preload/base/thread.h"

#include "preload/base/time.h"
#include "preload/base/window.h"

THREAD_LOCAL Thread *this_thread;
THREAD_LOCAL bool inside_cuwhy;

void thread_own_time(const Thread *thread, int64_t start_ns, const char *reason) {
  int64_t duration_ns = now_ns() - start_ns;
  if (duration_ns < 20 * NS_PER_US || !window_open()) return;
  RING_ROW(thread->ring, TABLE_OWN_TIME, value_int(thread->tid), value_int(start_ns), value_int(duration_ns),
           value_text(reason));
}
