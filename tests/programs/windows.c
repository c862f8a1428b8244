// Makes a stream, a buffer and a graph, then uses them in five phases. Phase N's kernel has N blocks.
#include <cudaProfiler.h>

#include "tests/programs/program.h"

static CUstream stream;
static CUdeviceptr data;
static CUgraphExec executable;

static void set_up(void) {
  CUgraph graph;
  use_device(0);
  stream = new_stream(CU_STREAM_NON_BLOCKING);
  CHECK(cuMemAlloc(&data, MB));  // @allocation
  CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  REPEAT(3) SPIN(stream, US);
  CHECK(cuStreamEndCapture(stream, &graph));
  CHECK(cuGraphInstantiate(&executable, graph, 0));
}

static void phase(unsigned number) {
  CHECK(cuLaunchKernel(gpu.produce, number, 1, 1, 1, 1, 1, 0, stream, (void *[]){&(long){MS}, &data}, NULL));
  CHECK(cuGraphLaunch(executable, stream));
  CHECK(cuStreamSynchronize(stream));
}

static void profiler_ranges(void) {
  set_up();
  for (unsigned number = 1; number <= 5; number++) {
    if (number % 2 == 0) CHECK(cuProfilerStart());
    phase(number);
    if (number % 2 == 0) CHECK(cuProfilerStop());
  }
}

static void when_told(void) {
  set_up();
  for (unsigned number = 1; number <= 5; number++) {
    phase(number);
    checkpoint("phase");
  }
}

static void abandoned_capture(void) {
  set_up();
  CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
  CHECK(is("reset") ? cuDevicePrimaryCtxReset(0) : cuStreamDestroy(stream));
  set_up();
  phase(1);
}

SCENARIOS(SCENARIO(abandoned_capture), SCENARIO(profiler_ranges), SCENARIO(when_told))
