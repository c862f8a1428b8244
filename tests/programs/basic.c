// A little of everything: ten kernels, two copies, a memset, a host function and a graph.
#include "tests/programs/program.h"

static void count(void *counter) { ++*(int *)counter; }

int main(void) {
  use_device(0);
  CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
  CUdeviceptr data = device_memory(MB);
  void *host = pinned_memory(MB);
  int callbacks = 0;

  CHECK(cuMemsetD8Async(data, 0, MB, stream));
  CHECK(cuMemcpyHtoDAsync(data, host, MB, stream));
  REPEAT(10) PRODUCE(stream, 2 * MS, data);  // @launch
  CHECK(cuLaunchHostFunc(stream, count, &callbacks));
  CHECK(cuMemcpyDtoHAsync(host, data, MB, stream));

  CUgraph graph;
  CUgraphExec executable;
  CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  REPEAT(3) SPIN(stream, MS);
  CHECK(cuStreamEndCapture(stream, &graph));
  CHECK(cuGraphInstantiate(&executable, graph, 0));
  REPEAT(2) CHECK(cuGraphLaunch(executable, stream));

  CHECK(cuStreamSynchronize(stream));
  CHECK(cuMemFree(data));
  printf("callbacks=%d\n", callbacks);
}
