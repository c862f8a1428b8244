// Fault: cudaMemcpy from pageable memory may return before the data lands, and a graph on a non-blocking
// stream reads it at once.
// Fix: wait for the default stream after the copy.
#include <vector>
#include "common.h"

constexpr int REQUESTS = 240, COUNT = 1 << 19;
constexpr size_t BYTES = COUNT * sizeof(int);

// Reads from the end, which lands last.
__global__ void infer(const int *input, int expected, int *wrong) {
  for (int i = COUNT - 1 - (blockIdx.x * BLOCK + threadIdx.x); i >= 0; i -= GRID * BLOCK)
    if (input[i] != expected) atomicAdd(wrong, 1);
  for (long long stop = gpu_time() + 5 * MS; gpu_time() < stop;) {
  }
}

int main(int argc, char **argv) {
  bool slow = parse_slow(argc, argv);
  cudaStream_t stream = new_stream();
  int *input, *counter, wrong;
  CHECK(cudaMalloc(&input, BYTES));
  CHECK(cudaMalloc(&counter, sizeof *counter));
  CHECK(cudaMemset(counter, 0, sizeof *counter));
  FINISH();
  std::vector<int> prompts[2] = {std::vector<int>(COUNT, 1), std::vector<int>(COUNT, 2)};
  cudaGraphExec_t execs[2];
  for (int p = 0; p < 2; p++) {
    cudaGraph_t graph;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    infer<<<GRID, BLOCK, 0, stream>>>(input, p + 1, counter);  // blame
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&execs[p], graph, 0));
    CHECK(cudaMemcpyAsync(input, prompts[p].data(), BYTES, cudaMemcpyHostToDevice, stream));
    CHECK(cudaGraphLaunch(execs[p], stream));
    CHECK(cudaStreamSynchronize(stream));
  }
  FINISH();

  double start = now();
  for (int request = 0; request < REQUESTS; request++) {
    CHECK(cudaMemcpy(input, prompts[request % 2].data(), BYTES, cudaMemcpyHostToDevice));  // blame
    if (!slow) CHECK(cudaStreamSynchronize(0));
    CHECK(cudaGraphLaunch(execs[request % 2], stream));  // blame
    CHECK(cudaStreamSynchronize(stream));
  }
  FINISH();
  double seconds = now() - start;
  CHECK(cudaMemcpy(&wrong, counter, sizeof wrong, cudaMemcpyDeviceToHost));
  printf("wrong=%d\nseconds=%.4f\n", wrong, seconds);
}
