// Feeds the GPU from a thread that Python does not know.
#include "tests/programs/program.h"

static void *feed(void *unused) {
  use_device(0);
  compute_ns(200 * MS);  // @feeder-computes
  SPIN(NULL, US);
  usleep(200000);  // @feeder-sleeps
  return unused;
}

__attribute__((visibility("default"))) void run(void);
void run(void) { pthread_join(start_thread(feed, NULL), NULL); }
