// No fault: a double-buffered pipeline with pinned memory and three streams. Each hand-off between
// threads comes with an event that the receiver waits for. Both variants do the same.
#include <algorithm>
#include <thread>
#include "common.h"

constexpr int BATCHES = 120, WORDS = 1 << 19;
constexpr size_t BYTES = WORDS * sizeof(int);
struct Slot {
  int *input, *device, *output;
  cudaEvent_t uploaded, computed, downloaded;
};

__global__ void triple(int *data) { data[blockIdx.x * blockDim.x + threadIdx.x] *= 3; }

static int run_pipeline(int batches, Slot *slots, cudaStream_t up, cudaStream_t compute, cudaStream_t down) {
  Channel unused, loaded, submitted;
  for (int s = 0; s < 2; s++) unused.put(s);
  std::thread loader([&] {
    for (int b = 0; b < batches; b++) {
      int s = unused.take();
      std::fill_n(slots[s].input, WORDS, b + 1);
      CHECK(cudaMemcpyAsync(slots[s].device, slots[s].input, BYTES, cudaMemcpyHostToDevice, up));
      CHECK(cudaEventRecord(slots[s].uploaded, up));
      loaded.put(s);
    }
  });
  int wrong = 0;
  std::thread collector([&] {
    for (int b = 0; b < batches; b++) {
      int s = submitted.take();
      CHECK(cudaEventSynchronize(slots[s].downloaded));
      wrong += WORDS - std::count(slots[s].output, slots[s].output + WORDS, 3 * (b + 1));
      unused.put(s);
    }
  });
  for (int b = 0; b < batches; b++) {
    int s = loaded.take();
    CHECK(cudaStreamWaitEvent(compute, slots[s].uploaded, 0));
    spin<<<GRID, BLOCK, 0, compute>>>(5 * MS);
    triple<<<WORDS / BLOCK, BLOCK, 0, compute>>>(slots[s].device);
    CHECK(cudaEventRecord(slots[s].computed, compute));
    CHECK(cudaStreamWaitEvent(down, slots[s].computed, 0));
    CHECK(cudaMemcpyAsync(slots[s].output, slots[s].device, BYTES, cudaMemcpyDeviceToHost, down));
    CHECK(cudaEventRecord(slots[s].downloaded, down));
    submitted.put(s);
  }
  loader.join();
  collector.join();
  FINISH();
  return wrong;
}

int main(int argc, char **argv) {
  parse_slow(argc, argv);
  cudaStream_t streams[3];
  for (cudaStream_t &stream : streams) CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  Slot slots[2];
  for (Slot &slot : slots) {
    CHECK(cudaMallocHost(&slot.input, BYTES));
    CHECK(cudaMallocHost(&slot.output, BYTES));
    CHECK(cudaMalloc(&slot.device, BYTES));
    for (cudaEvent_t *event : {&slot.uploaded, &slot.computed, &slot.downloaded})
      CHECK(cudaEventCreateWithFlags(event, cudaEventDisableTiming));
  }
  run_pipeline(2, slots, streams[0], streams[1], streams[2]);

  double start = now();
  int wrong = run_pipeline(BATCHES, slots, streams[0], streams[1], streams[2]);
  printf("wrong=%d\nseconds=%.4f\n", wrong, now() - start);
}
