// Ten kernels each from main, an exit handler and a static object's destructor. A handler that was
// registered before CUDA started runs after the runtime's own, and must get the same answer as ever.
#include "target.h"

static int *counter;

struct LaunchAtEnd {
  ~LaunchAtEnd() {
    launch_markers(counter, 10);
    print_counter("destructor", counter);
  }
};

static void after_cuda_ended() { printf("late free: %s\n", cudaGetErrorName(cudaFree(counter))); }

static void launch_at_exit() {
  launch_markers(counter, 10);
  print_counter("exit handler", counter);
}

int main() {
  atexit(after_cuda_ended);
  counter = new_counter();
  launch_markers(counter, 10);
  static LaunchAtEnd object;
  atexit(launch_at_exit);
  print_counter("main", counter);
}
