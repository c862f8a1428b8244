#include "preload/hooks/host.h"

#include "preload/hooks/clock.h"
#include "preload/hooks/nvtx_ranges.h"

void host_thread_end(Thread *thread) {
  clock_flush(thread);
  ranges_thread_end(thread);
}

void host_after_fork_in_child(void) {
  clock_after_fork_in_child();
  ranges_after_fork_in_child();
}
