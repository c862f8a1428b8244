// Fault: Monte Carlo pricing gives each option one block, and there are twelve options.
// Fix: the paths of each option are split over 128 blocks.
#include <curand_kernel.h>
#include "common.h"

constexpr int OPTIONS = 12, PATHS = 1 << 18, DATES = 64, SCENARIOS = 120;
constexpr float RATE = 0.03f, VOLATILITY = 0.2f, DT = 1.0f / DATES;

// blockIdx.x is the option; the blocks along y share its paths.
__global__ void price_asian_calls(float spot, float *prices) {
  float strike = 85.0f + 2.5f * blockIdx.x, payoffs = 0.0f;
  float drift = (RATE - 0.5f * VOLATILITY * VOLATILITY) * DT, shock = VOLATILITY * sqrtf(DT);
  for (int path = blockIdx.y * blockDim.x + threadIdx.x; path < PATHS; path += gridDim.y * blockDim.x) {
    curandStatePhilox4_32_10_t generator;
    curand_init(2024, path, 0, &generator);
    float level = spot, total = 0.0f;
    for (int date = 0; date < DATES; date += 4) {
      float4 z = curand_normal4(&generator);
      total += level *= __expf(drift + shock * z.x);
      total += level *= __expf(drift + shock * z.y);
      total += level *= __expf(drift + shock * z.z);
      total += level *= __expf(drift + shock * z.w);
    }
    payoffs += fmaxf(total / DATES - strike, 0.0f);
  }
  for (int offset = 16; offset > 0; offset >>= 1) payoffs += __shfl_down_sync(0xffffffffu, payoffs, offset);
  if (threadIdx.x % 32 == 0) atomicAdd(prices + blockIdx.x, payoffs * expf(-RATE) / PATHS);
}

int main(int argc, char **argv) {
  dim3 grid(OPTIONS, parse_slow(argc, argv) ? 1 : 128);
  float *prices;
  CHECK(cudaMalloc(&prices, (SCENARIOS + 1) * OPTIONS * sizeof(float)));
  CHECK(cudaMemset(prices, 0, (SCENARIOS + 1) * OPTIONS * sizeof(float)));
  auto revalue = [&](int scenario) {
    price_asian_calls<<<grid, 256>>>(94.0f + 0.1f * scenario, prices + scenario * OPTIONS);  // blame
  };
  revalue(0);

  FINISH();
  double start = now();
  for (int scenario = 1; scenario <= SCENARIOS; scenario++) revalue(scenario);
  FINISH();
  double seconds = now() - start;
  float price;
  CHECK(cudaMemcpy(&price, prices + SCENARIOS * OPTIONS, sizeof price, cudaMemcpyDeviceToHost));
  printf("last price %.2f\nseconds=%.4f\n", price, seconds);
}
