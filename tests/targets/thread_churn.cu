// 800 short-lived threads, 16 at a time, each launch two kernels on a stream of their own, and a third
// from the destructor of a thread-local object.
#include <thread>
#include <vector>

#include "target.h"

struct LaunchAtThreadEnd {
  int *counter;
  ~LaunchAtThreadEnd() { launch_markers(counter, 1); }
};

static void work(int *counter) {
  cudaStream_t stream = new_stream();
  thread_local LaunchAtThreadEnd last{counter};
  launch_markers(counter, 2, stream);
  CHECK(cudaStreamDestroy(stream));
}

int main() {
  int *counter = new_counter();
  for (int wave = 0; wave < 50; wave++) {
    std::vector<std::thread> threads;
    for (int i = 0; i < 16; i++) threads.emplace_back(work, counter);
    for (std::thread &thread : threads) thread.join();
  }
  print_counter("kernels", counter);
}
