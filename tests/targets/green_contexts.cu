// Splits off two groups of multiprocessors. In each, ten kernels run on a stream of the green context, and
// ten with that context made current.
#include "ptx.h"

static void run_in(CUdevice device, CUdevResource *group, CUkernel kernel, int *counter) {
  CUdevResourceDesc description;
  CUgreenCtx green;
  CUstream stream;
  CUcontext context;
  CHECK(cuDevResourceGenerateDesc(&description, group, 1));
  CHECK(cuGreenCtxCreate(&green, description, device, CU_GREEN_CTX_DEFAULT_STREAM));
  CHECK(cuGreenCtxStreamCreate(&stream, green, CU_STREAM_NON_BLOCKING, 0));
  launch_function(reinterpret_cast<CUfunction>(kernel), counter, 10, stream);
  CHECK(cuStreamSynchronize(stream));
  CHECK(cuStreamDestroy(stream));

  CHECK(cuCtxFromGreenCtx(&context, green));
  CHECK(cuCtxPushCurrent(context));
  launch_function(reinterpret_cast<CUfunction>(kernel), counter, 10);
  CHECK(cuCtxSynchronize());
  CHECK(cuCtxPopCurrent(&context));
  CHECK(cuGreenCtxDestroy(green));
}

int main() {
  int *counter = new_counter();
  cudaKernel_t kernel;
  CHECK(cudaGetKernel(&kernel, marker));
  CUdevice device;
  CUdevResource whole, groups[2];
  unsigned count = 2;
  CHECK(cuDeviceGet(&device, 0));
  CHECK(cuDeviceGetDevResource(device, &whole, CU_DEV_RESOURCE_TYPE_SM));
  CHECK(cuDevSmResourceSplitByCount(groups, &count, &whole, nullptr, 0, 16));
  CHECK(count != 2);
  for (CUdevResource &group : groups) run_in(device, &group, kernel, counter);
  print_counter("kernels", counter);
}
