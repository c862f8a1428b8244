// Makes a stream, a buffer and a graph, then uses them in five phases. Phase N's kernel has N blocks.
#include <cudaProfiler.h>
#include <dlfcn.h>

#include "tests/programs/program.h"

static CUstream stream;
static CUdeviceptr data;
static CUgraphExec executable;

static void set_up(void) {
  use_device(0);
  stream = new_stream(CU_STREAM_NON_BLOCKING);
  CHECK(cuMemAlloc(&data, MB));  // @allocation
  CHECK(cuGraphInstantiate(&executable, captured_spins(stream, 3), 0));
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

static void new_graph_in_each_pause(void) {
  for (unsigned number = 1; number <= 3; number++) {
    set_up();
    phase(9);
    CHECK(cuProfilerStart());
    phase(number);
    CHECK(cuProfilerStop());
  }
}

static void first_graph_past_the_hooks(void) {
  __typeof__(&dlsym) unhooked_dlsym = dlvsym(dlopen("libc.so.6", RTLD_NOW), "dlsym", "GLIBC_2.2.5");
  __typeof__(&cuGraphInstantiateWithFlags) instantiate =
      unhooked_dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGraphInstantiateWithFlags");
  CUgraphExec unseen;
  use_device(0);
  CHECK(instantiate(&unseen, captured_spins(new_stream(0), 3), 0));
  set_up();
  CHECK(cuGraphLaunch(unseen, stream));
  phase(1);
}

SCENARIOS(SCENARIO(new_graph_in_each_pause), SCENARIO(first_graph_past_the_hooks),
          SCENARIO(abandoned_capture), SCENARIO(profiler_ranges), SCENARIO(when_told))
