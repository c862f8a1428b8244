// The main thread leaves by pthread_exit. Another goes on launching, and ends the process.
#include <pthread.h>

#include "target.h"

static pthread_t main_thread;

static void *outlive_main(void *counter) {
  pthread_join(main_thread, nullptr);
  launch_markers(static_cast<int *>(counter), 10);
  print_counter("last thread", static_cast<int *>(counter));
  exit(0);
}

int main() {
  int *counter = new_counter();
  launch_markers(counter, 10);
  main_thread = pthread_self();
  pthread_t other;
  pthread_create(&other, nullptr, outlive_main, counter);
  pthread_exit(nullptr);
}
