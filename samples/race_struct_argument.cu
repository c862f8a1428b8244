// Fault: a kernel reads a field while a kernel on another stream is still writing it. Both get the
// pointer inside a struct.
// Fix: the reader's stream waits for an event.
#include "produce.h"

constexpr int STEPS = 100;

struct Field {
  int step, cells;
  int *values;
};

__global__ void advance(Field field) {
  field.values[blockIdx.x * blockDim.x + threadIdx.x] = compute_for(4 * MS, field.step);
}

__global__ void count_stale(Field field, int *wrong) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < field.cells && field.values[i] != field.step) atomicAdd(wrong, 1);
}

int main(int argc, char **argv) {
  bool slow = parse_slow(argc, argv);
  cudaStream_t solving = new_stream(), checking = new_stream();
  cudaEvent_t advanced = new_event();
  Field field = {0, WORDS, nullptr};
  int *wrong;
  CHECK(cudaMalloc(&field.values, BYTES));
  CHECK(cudaMalloc(&wrong, sizeof(int)));
  CHECK(cudaMemsetAsync(wrong, 0, sizeof(int), solving));
  advance<<<GRID, BLOCK, 0, solving>>>(field);
  count_stale<<<GRID, BLOCK, 0, solving>>>(field, wrong);
  FINISH();

  double start = now();
  for (field.step = 1; field.step <= STEPS; field.step++) {
    advance<<<GRID, BLOCK, 0, solving>>>(field);  // blame
    CHECK(cudaEventRecord(advanced, solving));
    if (!slow) CHECK(cudaStreamWaitEvent(checking, advanced, 0));
    count_stale<<<GRID, BLOCK, 0, checking>>>(field, wrong);  // blame
    FINISH();
  }
  int count;
  CHECK(cudaMemcpy(&count, wrong, sizeof count, cudaMemcpyDeviceToHost));
  printf("wrong=%d\nseconds=%.4f\n", count, now() - start);
}
