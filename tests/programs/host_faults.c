// Faults in how a program uses the driver's services. Usage: host_faults SCENARIO slow|fixed
#include <nvrtc.h>

#include "tests/programs/program.h"

static void nothing(void *unused) { (void)unused; }

static void write_log(void *unused) {
  (void)unused;
  sleep_ns(15 * MS);
}

static void four_streams(int steps, long kernel_ns, CUhostFn callback) {
  CUstream streams[4];
  use_device(0);
  REPEAT(4) streams[i] = new_stream(CU_STREAM_NON_BLOCKING);
  REPEAT(4 * steps) {
    SPIN(streams[i % 4], kernel_ns);
    if (callback) CHECK(cuLaunchHostFunc(streams[i % 4], callback, NULL));  // @callback
  }
  SYNC();
}

static void long_callbacks(void) { four_streams(6, 20 * MS, is("slow") ? write_log : NULL); }
static void trivial_callbacks(void) { four_streams(20, 5 * MS, is("slow") ? nothing : NULL); }
static void harmless_callbacks(void) { four_streams(2, 400 * MS, nothing); }

static void device_churn(void) {
  use_device(0);
  CUdeviceptr scratch = 0;
  REPEAT(50) {
    if (!scratch) CHECK(cuMemAlloc(&scratch, 400 * MB));  // @device-allocation
    PRODUCE(NULL, 4 * MS, scratch);
    if (!is("slow")) continue;
    CHECK(cuMemFree(scratch));  // @device-free
    scratch = 0;
  }
  SYNC();
}

static void pinned_churn(void) {
  use_device(0);
  CUdeviceptr data = device_memory(16 * MB);
  void *staging = NULL;
  REPEAT(40) {
    if (!staging) CHECK(cuMemAllocHost(&staging, 16 * MB));  // @pinned-allocation
    CHECK(cuMemcpyHtoDAsync(data, staging, 16 * MB, NULL));
    CONSUME(NULL, 4 * MS, data);
    if (!is("slow")) continue;
    CHECK(cuMemFreeHost(staging));  // @pinned-free
    staging = NULL;
  }
  SYNC();
}

static void pool_threshold(void) {
  use_device(0);
  CUmemoryPool pool;
  CUdeviceptr scratch;
  CHECK(cuDeviceGetDefaultMemPool(&pool, 0));
  if (!is("slow"))
    CHECK(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &(cuuint64_t){UINT64_MAX}));
  REPEAT(20) {
    CHECK(cuMemAllocAsync(&scratch, 1000 * MB, NULL));  // @pool-allocation
    PRODUCE(NULL, 20 * MS, scratch);
    CHECK(cuMemFreeAsync(scratch, NULL));
    CHECK(cuStreamSynchronize(NULL));
  }
}

static void recompile(void) {
  use_device(0);
  REPEAT(20) {
    if (i == 0 || is("slow")) {
      char source[64];
      nvrtcProgram program;
      snprintf(source, sizeof source, "__global__ void scale(float *x) { *x *= %d; }", i);
      CHECK(nvrtcCreateProgram(&program, source, "scale.cu", 0, NULL, NULL));
      CHECK(nvrtcCompileProgram(program, 0, NULL));  // @compile
      CHECK(nvrtcDestroyProgram(&program));
    }
    SPIN(NULL, MS);
  }
  SYNC();
}

static void reload_ptx(void) {
  use_device(0);
  REPEAT(10) {
    if (i == 0 || is("slow")) {
      CHECK(cuModuleLoadData(&gpu.module, ".version 8.0\n.target sm_80\n"));  // @load
      CHECK(cuModuleGetFunction(&gpu.spin, gpu.module, "step"));
    }
    SPIN(NULL, 5 * MS);
  }
  SYNC();
}

static CUgraphExec capture_step(CUstream stream, int kernels, long kernel_ns) {
  CUgraph graph;
  CUgraphExec executable;
  CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  REPEAT(kernels) SPIN(stream, kernel_ns);
  CHECK(cuStreamEndCapture(stream, &graph));
  CHECK(cuGraphInstantiate(&executable, graph, 0));  // @instantiate
  CHECK(cuGraphDestroy(graph));
  return executable;
}

static void rebuild_graph(void) {
  use_device(0);
  CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
  CUgraphExec step = NULL;
  REPEAT(40) {
    if (!step) step = capture_step(stream, 200, 10 * US);
    CHECK(cuGraphLaunch(step, stream));
    if (!is("slow")) continue;
    CHECK(cuGraphExecDestroy(step));
    step = NULL;
  }
  SYNC();
}

static void full_queue(void) {
  use_device(0);
  CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
  CUgraphExec step = capture_step(stream, 4, 250 * US);
  REPEAT(is("slow") ? 1400 : 300) CHECK(cuGraphLaunch(step, stream));  // @graph-launch
  SYNC();
}

static void tiny_kernels(void) {
  use_device(0);
  CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
  if (is("slow")) {
    REPEAT(20000) SPIN(stream, US);  // @tiny-launch
  } else {
    CUgraphExec step = capture_step(stream, 100, 10 * US);
    REPEAT(200) CHECK(cuGraphLaunch(step, stream));
  }
  SYNC();
}

static void three_faults(void) {
  long_callbacks();
  device_churn();
  reload_ptx();
  reload_ptx();
}

SCENARIOS(SCENARIO(three_faults), SCENARIO(long_callbacks), SCENARIO(trivial_callbacks),
          SCENARIO(harmless_callbacks), SCENARIO(device_churn), SCENARIO(pinned_churn),
          SCENARIO(pool_threshold), SCENARIO(recompile), SCENARIO(reload_ptx), SCENARIO(rebuild_graph),
          SCENARIO(full_queue), SCENARIO(tiny_kernels))
