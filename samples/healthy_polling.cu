// No fault: the host stamps a log line after each launch, then polls the previous job's event
// against a deadline. None of its clock reads times GPU work. Both variants do the same.
#include <thread>
#include "common.h"

constexpr int JOBS = 50;

int main(int argc, char **argv) {
  parse_slow(argc, argv);
  cudaStream_t stream = new_stream();
  cudaEvent_t done[2] = {new_event(), new_event()};
  spin<<<GRID, BLOCK, 0, stream>>>(100 * US);
  CHECK(cudaEventRecord(done[0], stream));
  FINISH();

  double start = now();
  for (int job = 1; job <= JOBS; job++) {
    spin<<<GRID, BLOCK, 0, stream>>>(10 * MS);
    CHECK(cudaEventRecord(done[job % 2], stream));
    fprintf(stderr, "[%.6f] submitted job %d\n", now(), job);
    double deadline = now() + 10;
    while (cudaEventQuery(done[1 - job % 2]) == cudaErrorNotReady) {
      CHECK(now() > deadline);
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
  }
  CHECK(cudaDeviceSynchronize());
  printf("seconds=%.4f\n", now() - start);
}
