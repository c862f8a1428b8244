// Fault: three channels have a stream each, but their FFT plans were never given one. Each small
// transform runs on the legacy default stream, a barrier between all channels.
// Fix: cufftSetStream.
#include <cufft.h>
#include "common.h"

constexpr int CHANNELS = 3, FRAMES = 70, POINTS = 1024;

struct Receiver {
  cudaStream_t stream;
  cufftHandle plan;
  cufftComplex *samples;
};

static void process_frame(const Receiver &receiver) {
  spin<<<GRID, BLOCK, 0, receiver.stream>>>(4 * MS);
  CHECK(cufftExecC2C(receiver.plan, receiver.samples, receiver.samples, CUFFT_FORWARD));  // blame
}

int main(int argc, char **argv) {
  bool slow = parse_slow(argc, argv);
  Receiver receivers[CHANNELS];
  for (Receiver &receiver : receivers) {
    CHECK(cudaStreamCreate(&receiver.stream));
    CHECK(cudaMalloc(&receiver.samples, POINTS * sizeof(cufftComplex)));
    CHECK(cudaMemsetAsync(receiver.samples, 0, POINTS * sizeof(cufftComplex), receiver.stream));
    CHECK(cufftPlan1d(&receiver.plan, POINTS, CUFFT_C2C, 1));
    if (!slow) CHECK(cufftSetStream(receiver.plan, receiver.stream));
  }
  for (const Receiver &receiver : receivers) process_frame(receiver);
  FINISH();

  double start = now();
  for (int frame = 0; frame < FRAMES; frame++)
    for (const Receiver &receiver : receivers) process_frame(receiver);
  FINISH();
  printf("seconds=%.4f\n", now() - start);
}
