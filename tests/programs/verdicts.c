// Programs for each kind of verdict.
#include "tests/programs/program.h"

static void gpu_bound(void) {
  use_device(0);
  CUdeviceptr data = device_memory(MB);
  REPEAT(20) {
    PRODUCE(NULL, 30 * MS, data);  // @costliest
    CONSUME(NULL, 10 * MS, data);
  }
  SYNC();
}

static void graph_bound(void) {
  use_device(0);
  CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
  CUdeviceptr data = device_memory(MB);
  CUgraph graph;
  CUgraphExec executable;
  CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  SPIN(stream, 10 * MS);
  PRODUCE(stream, 30 * MS, data);  // @costliest-node
  CHECK(cuStreamEndCapture(stream, &graph));
  CHECK(cuGraphInstantiate(&executable, graph, 0));
  REPEAT(10) CHECK(cuGraphLaunch(executable, stream));
  SYNC();
}

static void only_starts(void) { use_device(0); }

static void kernel_fault(void) {
  use_device(0);
  CUdeviceptr data = device_memory(MB);
  SPIN(NULL, 200 * MS);
  cuStreamQuery(NULL);
  EXPECT(CUDA_ERROR_NOT_FOUND, cuModuleGetFunction(&(CUfunction){0}, gpu.module, "missing"));
  PRODUCE(NULL, -1, data);                                 // @faulty-launch
  EXPECT(CUDA_ERROR_ILLEGAL_ADDRESS, cuCtxSynchronize());  // @failed-sync
  exit(1);
}

static void long_kernel(void) {
  use_device(0);
  SPIN(NULL, 1000000 * MS);  // @endless
  checkpoint("launched");
  SYNC();  // @endless-sync
}

SCENARIOS(SCENARIO(gpu_bound), SCENARIO(graph_bound), SCENARIO(only_starts), SCENARIO(kernel_fault),
          SCENARIO(long_kernel))
