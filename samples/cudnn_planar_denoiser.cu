// Fault: a denoiser gives cuDNN half-precision NCHW frames, which it converts in every layer.
// Fix: frames and filters are kept in NHWC.
#include <cuda_fp16.h>
#include <cudnn.h>
#include "common.h"
#include "noise.h"

constexpr int FRAMES = 4, CHANNELS = 64, HEIGHT = 540, WIDTH = 960, LAYERS = 8, CLIPS = 60;
constexpr int VALUES = FRAMES * CHANNELS * HEIGHT * WIDTH, TAPS = CHANNELS * CHANNELS * 3 * 3;

__global__ void randomize(__half *out, int count, float scale, unsigned seed) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) out[i] = __float2half(scale * noise(i, seed));
}

struct alignas(16) Eight {
  __half2 pairs[4];
};

__global__ void rectify(Eight *data, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  Eight values = data[i];
  for (__half2 &pair : values.pairs) pair = __hmax2(pair, __float2half2_rn(0.0f));
  data[i] = values;
}

int main(int argc, char **argv) {
  cudnnTensorFormat_t layout = parse_slow(argc, argv) ? CUDNN_TENSOR_NCHW : CUDNN_TENSOR_NHWC;
  __half *clip, *features[2], *filters;
  CHECK(cudaMalloc(&clip, VALUES * sizeof(__half)));
  for (__half *&buffer : features) CHECK(cudaMalloc(&buffer, VALUES * sizeof(__half)));
  CHECK(cudaMalloc(&filters, LAYERS * TAPS * sizeof(__half)));
  randomize<<<(VALUES + 255) / 256, 256>>>(clip, VALUES, 1.0f, 1);
  randomize<<<(LAYERS * TAPS + 255) / 256, 256>>>(filters, LAYERS * TAPS, 0.1f, 2);

  cudnnHandle_t cudnn;
  cudnnTensorDescriptor_t shape;
  cudnnFilterDescriptor_t filter;
  cudnnConvolutionDescriptor_t conv;
  CHECK(cudnnCreate(&cudnn));
  CHECK(cudnnCreateTensorDescriptor(&shape));
  CHECK(cudnnSetTensor4dDescriptor(shape, layout, CUDNN_DATA_HALF, FRAMES, CHANNELS, HEIGHT, WIDTH));
  CHECK(cudnnCreateFilterDescriptor(&filter));
  CHECK(cudnnSetFilter4dDescriptor(filter, CUDNN_DATA_HALF, layout, CHANNELS, CHANNELS, 3, 3));
  CHECK(cudnnCreateConvolutionDescriptor(&conv));
  CHECK(cudnnSetConvolution2dDescriptor(conv, 1, 1, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT));
  CHECK(cudnnSetConvolutionMathType(conv, CUDNN_TENSOR_OP_MATH));
  const auto algo = CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM;
  size_t bytes = 0;
  void *scratch = nullptr;
  CHECK(cudnnGetConvolutionForwardWorkspaceSize(cudnn, shape, filter, conv, shape, algo, &bytes));
  if (bytes) CHECK(cudaMalloc(&scratch, bytes));

  const float one = 1.0f, zero = 0.0f;
  auto denoise = [&] {
    const __half *x = clip;
    for (int layer = 0; layer < LAYERS; layer++) {
      __half *w = filters + layer * TAPS, *y = features[layer % 2];
      CHECK(cudnnConvolutionForward(cudnn, &one, shape, x, filter, w, conv, algo,  // blame
                                    scratch, bytes, &zero, shape, y));             // blame
      rectify<<<(VALUES / 8 + 255) / 256, 256>>>(reinterpret_cast<Eight *>(y), VALUES / 8);
      x = y;
    }
  };
  denoise();

  FINISH();
  double start = now();
  for (int i = 0; i < CLIPS; i++) denoise();
  FINISH();
  printf("seconds=%.4f\n", now() - start);
}
