// Fault: a low-pass filter makes and destroys a 2D cuFFT plan, with its work area, for every frame.
// Fix: one plan serves all frames.
#include <cufft.h>
#include "common.h"

constexpr int HEIGHT = 2048, WIDTH = 4096, FRAMES = 400, WINDOW = 50;

__global__ void attenuate(cufftComplex *spectrum) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y;
  float fx = min(x, WIDTH - x), fy = min(y, HEIGHT - y);
  float gain = __expf(-1e-7f * (fx * fx + fy * fy)) / (HEIGHT * WIDTH);
  cufftComplex value = spectrum[y * WIDTH + x];
  spectrum[y * WIDTH + x] = {value.x * gain, value.y * gain};
}

static void low_pass(cufftHandle plan, cufftComplex *image) {
  CHECK(cufftExecC2C(plan, image, image, CUFFT_FORWARD));
  attenuate<<<dim3(WIDTH / BLOCK, HEIGHT), BLOCK>>>(image);
  CHECK(cufftExecC2C(plan, image, image, CUFFT_INVERSE));
}

static void low_pass_once(cufftComplex *image) {
  cufftHandle plan;
  CHECK(cufftPlan2d(&plan, HEIGHT, WIDTH, CUFFT_C2C));  // blame
  low_pass(plan, image);
  CHECK(cufftDestroy(plan));  // blame
}

int main(int argc, char **argv) {
  bool slow = parse_slow(argc, argv);
  cufftComplex *image;
  CHECK(cudaMalloc(&image, HEIGHT * WIDTH * sizeof *image));
  CHECK(cudaMemset(image, 0, HEIGHT * WIDTH * sizeof *image));
  cufftHandle kept;
  CHECK(cufftPlan2d(&kept, HEIGHT, WIDTH, CUFFT_C2C));
  low_pass(kept, image);
  FINISH();

  double start = now();
  for (int frame = 1; frame <= FRAMES; frame++) {
    if (slow)
      low_pass_once(image);
    else
      low_pass(kept, image);
    if (frame % WINDOW == 0) CHECK(cudaDeviceSynchronize());
  }
  FINISH();
  printf("seconds=%.4f\n", now() - start);
}
