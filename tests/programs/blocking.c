// Prints which calls wait for a kernel that runs for a long time, and which work comes after it.
#include "tests/programs/program.h"

static const long LONG_NS = 500 * MS;

#define TELL(name, call)                                                                 \
  do {                                                                                   \
    SPIN(NULL, LONG_NS);                                                                 \
    CHECK(call);                                                                         \
    printf("%s %s\n", name, cuStreamQuery(NULL) == CUDA_SUCCESS ? "blocks" : "returns"); \
  } while (0)

static void calls(void) {
  use_device(0);
  CUdeviceptr host = (CUdeviceptr)pinned_memory(MB), device = device_memory(MB), pooled;
  CHECK(cuMemAllocAsync(&pooled, MB, NULL));
  TELL("host-to-host", cuMemcpyAsync(host, host + 4096, 4096, NULL));
  TELL("pinned-memset", cuMemsetD8(host, 0, 4096));
  TELL("device-memset", cuMemsetD8(device, 0, 4096));
  TELL("pool-free", cuMemFree(pooled));
  TELL("free", cuMemFree(device));
}

static void peer_copy(void) {
  use_device(0);
  CUcontext near = gpu.context;
  CUdeviceptr to = device_memory(MB);
  use_device(1);
  CUdeviceptr from = device_memory(MB);
  CUstream before = new_stream(CU_STREAM_NON_BLOCKING), after = new_stream(CU_STREAM_NON_BLOCKING);
  SPIN(before, 100 * MS);
  CHECK(cuCtxPushCurrent(near));
  CHECK(cuMemcpyPeer(to, near, from, gpu.context, MB));
  CHECK(cuCtxPopCurrent(&near));
  SPIN(after, MS);
  SYNC();
}

SCENARIOS(SCENARIO(calls), SCENARIO(peer_copy))
