// Makes and ends one kind of object many times in a pause, then opens a short window. Run it with
// --capture-range. Usage: pauses SCENARIO COUNT
#include <cudaProfiler.h>
#include <limits.h>
#include <malloc.h>
#include <nvrtc.h>
#include <nvtx3/nvToolsExt.h>
#include <signal.h>

#include "tests/programs/program.h"

static const char PTX[] = ".version 8.0\n.target sm_90\n";

static CUstream stream;
static CUdeviceptr data;

#if !__GLIBC_PREREQ(2, 33)
#define mallinfo2 mallinfo
#endif

static long heap_bytes(void) { return (long)mallinfo2().uordblks; }

static void set_up(void) {
  use_device(0);
  stream = new_stream(CU_STREAM_NON_BLOCKING);
  data = device_memory(MB);
}

static void window(void) {
  CHECK(cuProfilerStart());
  REPEAT(10) {
    nvtxRangePushA("a step of the window, whose name is longer than any that the pause has had");
    SPIN(NULL, US);
    SYNC();
    nvtxRangePop();
  }
  CHECK(cuProfilerStop());
}

// Prints the least that the heap grew by in a part of the rounds. The tracer's own start grows it in some.
static void churn(void (*round)(int)) {
  enum { PARTS = 10 };
  int rounds = (int)strtol(variant, NULL, 10) / PARTS;
  long least = LONG_MAX;
  set_up();
  for (int part = 0; part < PARTS; part++) {
    sleep_ns(20 * MS);
    long before = heap_bytes();
    REPEAT(rounds) round(part * rounds + i);
    long growth = heap_bytes() - before;
    if (growth < least) least = growth;
  }
  printf("%ld bytes a round\n", least / rounds);
  window();
}

#define CHURN(name)                               \
  static void name##_round(int round);            \
  static void name(void) { churn(name##_round); } \
  static void name##_round(int round __attribute__((unused)))

CHURN(names) {
  char name[64];
  snprintf(name, sizeof name, "operator %d with sequence number %d", round % 7, round);
  nvtxRangePushA(name);
  nvtxRangeEnd(nvtxRangeStartA(name));
  nvtxRangePop();
}

CHURN(pool_memory) {
  CUdeviceptr address;
  CHECK(cuMemAllocAsync(&address, 4096, stream));
  CHECK(cuMemFreeAsync(address, stream));
}

CHURN(memory) {
  static char registered[4096];
  CUdeviceptr managed;
  CUarray array;
  CHECK(cuMemFree(device_memory(MB + (size_t)round)));
  CHECK(cuMemFreeHost(pinned_memory(4096)));
  CHECK(cuMemAllocManaged(&managed, 4096, CU_MEM_ATTACH_GLOBAL));
  CHECK(cuMemFree(managed));
  CHECK(cuMemHostRegister(registered, sizeof registered, 0));
  CHECK(cuMemHostUnregister(registered));
  CHECK(cuArrayCreate(&array, &(CUDA_ARRAY_DESCRIPTOR){100, 10, CU_AD_FORMAT_FLOAT, 2}));
  CHECK(cuArrayDestroy(array));
  CHECK(cuMemFree(0));
}

CHURN(mappings) {
  CUdeviceptr range;
  CUmemGenericAllocationHandle handle;
  CHECK(cuMemAddressReserve(&range, 4 * MB, 0, 0, 0));
  CHECK(cuMemCreate(&handle, 2 * MB, &(CUmemAllocationProp){0}, 0));
  REPEAT(2) CHECK(cuMemMap(range + i * 2 * MB, 2 * MB, 0, handle, 0));
  CHECK(cuMemUnmap(range, 4 * MB));
  CHECK(cuMemRelease(handle));
  CHECK(cuMemAddressFree(range, 4 * MB));
}

CHURN(pools) {
  CUmemoryPool own, standard;
  CHECK(cuMemPoolCreate(&own, &(CUmemPoolProps){0}));
  CHECK(cuDeviceGetDefaultMemPool(&standard, 0));
  CHECK(cuMemPoolSetAttribute(own, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &(cuuint64_t){MB}));
  CHECK(cuMemPoolSetAttribute(standard, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &(cuuint64_t){round}));
  CHECK(cuMemPoolTrimTo(standard, 0));
  CHECK(cuMemPoolDestroy(own));
}

CHURN(streams) {
  CUstream own = new_stream(CU_STREAM_DEFAULT);
  CUdeviceptr address;
  CHECK(cuMemAllocAsync(&address, 4096, own));
  CHECK(cuStreamDestroy(own));
  CHECK(cuMemFreeAsync(address, stream));
}

static void *serve_request(void *unused) {
  CUdeviceptr address;
  CHECK(cuCtxSetCurrent(gpu.context));
  CHECK(cuMemAllocAsync(&address, 4096, stream));
  SPIN(stream, US);
  CHECK(cuMemFreeAsync(address, stream));
  return unused;
}

CHURN(threads) { CHECK(pthread_join(start_thread(serve_request, NULL), NULL)); }

static CUgraph capture(CUfunction kernel, long ns) {
  CUgraph graph;
  CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
  LAUNCH(kernel, stream, &ns, &data);  // @captured
  CHECK(cuStreamEndCapture(stream, &graph));
  return graph;
}

CHURN(graphs) {
  CUgraph graph = capture(gpu.produce, round), clone;
  CUgraphExec executable;
  CHECK(cuGraphClone(&clone, graph));
  CHECK(cuGraphDestroy(graph));
  CHECK(cuGraphInstantiate(&executable, clone, 0));
  CHECK(cuGraphDestroy(clone));
  CHECK(cuGraphUpload(executable, stream));
  CHECK(cuGraphExecDestroy(executable));
}

CHURN(graph_updates) {
  static CUgraphExec executable;
  CUgraph graph = capture(gpu.produce, round);
  if (!executable) CHECK(cuGraphInstantiate(&executable, graph, 0));
  CHECK(cuGraphExecUpdate(executable, graph, &(CUgraphExecUpdateResultInfo){0}));
  CHECK(cuGraphDestroy(graph));
}

CHURN(failures) {
  CUdeviceptr address;
  CUgraph graph;
  EXPECT(CUDA_ERROR_OUT_OF_MEMORY, cuMemAlloc(&address, MB << 26));
  CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
  SPIN(stream, US);
  EXPECT(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, cuStreamSynchronize(stream));
  EXPECT(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, cuStreamEndCapture(stream, &graph));
}

CHURN(modules) {
  CUmodule module;
  CUfunction kernel;
  CHECK(cuModuleLoadData(&module, PTX));
  CHECK(cuModuleGetFunction(&kernel, module, "_Z7producelPf"));
  CHECK(cuGraphDestroy(capture(kernel, US)));
  CHECK(cuModuleUnload(module));
}

CHURN(contexts) {
  CUcontext primary, own;
  CHECK(cuInit(0));
  CHECK(cuDevicePrimaryCtxRetain(&primary, 0));
  CHECK(cuDevicePrimaryCtxRelease(0));
  CHECK(cuCtxCreate(&own, NULL, 0, 0));
  new_stream(CU_STREAM_DEFAULT);
  device_memory(MB);
  CHECK(cuCtxDestroy(own));
}

CHURN(compiles) {
  char source[64];
  nvrtcProgram program;
  snprintf(source, sizeof source, "__global__ void kernel%d() {}", round);
  CHECK(nvrtcCreateProgram(&program, source, "paused.cu", 0, NULL, NULL));
  CHECK(nvrtcCompileProgram(program, 0, NULL));
  CHECK(nvrtcDestroyProgram(&program));
}

static void *allocate_on_a_passing_stream(void *address) {
  CHECK(cuCtxSetCurrent(gpu.context));
  CUstream passing = new_stream(CU_STREAM_DEFAULT);
  CHECK(cuMemAllocAsync(address, 2 * MB, passing));  // @survivor
  CHECK(cuStreamDestroy(passing));
  return NULL;
}

static void nothing(void *unused) { (void)unused; }

// Two branches that race, and a host node.
static CUgraph capture_branches(void) {
  CUgraph graph;
  CUstream side = new_stream(CU_STREAM_NON_BLOCKING);
  CUevent event = new_event();
  CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  CHECK(cuEventRecord(event, stream));
  CHECK(cuStreamWaitEvent(side, event, 0));
  PRODUCE(stream, 2 * MS, data);
  CONSUME(side, MS, data);
  CHECK(cuEventRecord(event, side));
  CHECK(cuStreamWaitEvent(stream, event, 0));
  CHECK(cuLaunchHostFunc(stream, nothing, NULL));  // @host-node
  CHECK(cuStreamEndCapture(stream, &graph));
  CHECK(cuStreamDestroy(side));
  return graph;
}

// What is alive when the second window opens has outlived its thread, its stream or its graph.
static void survivors(void) {
  set_up();
  CUdeviceptr early = device_memory(3 * MB), late;
  window();
  nvtxRangePushA("around the second window");
  CHECK(cuMemFree(early));
  CHECK(pthread_join(start_thread(allocate_on_a_passing_stream, &late), NULL));
  CUgraphExec branches, updated;
  CUgraph graphs[] = {capture_branches(), capture(gpu.produce, MS), capture(gpu.consume, MS)};
  CHECK(cuGraphInstantiate(&branches, graphs[0], 0));
  CHECK(cuGraphInstantiate(&updated, graphs[1], 0));
  CHECK(cuGraphExecUpdate(updated, graphs[2], &(CUgraphExecUpdateResultInfo){0}));
  REPEAT(3) CHECK(cuGraphDestroy(graphs[i]));
  nvtxRangePushA("into the second window");
  CHECK(cuProfilerStart());
  nvtxRangePop();
  CHECK(cuGraphLaunch(branches, stream));
  CHECK(cuGraphLaunch(updated, stream));
  SYNC();
  CHECK(cuProfilerStop());
  nvtxRangePop();
  if (is("killed")) raise(SIGKILL);
}

static void *allocate_and_free(void *kept) {
  CHECK(cuCtxSetCurrent(gpu.context));
  REPEAT(20000) pool_memory_round(i);
  CHECK(cuMemAllocAsync(kept, 4096, stream));
  return NULL;
}

// The threads take each other's addresses, while windows open and close.
static void flicker(void) {
  CUdeviceptr kept[4];
  pthread_t workers[4];
  set_up();
  REPEAT(4) workers[i] = start_thread(allocate_and_free, &kept[i]);
  REPEAT(100) {
    CHECK(cuProfilerStart());
    CHECK(cuProfilerStop());
    sleep_ns(MS);
  }
  REPEAT(4) CHECK(pthread_join(workers[i], NULL));
  window();
}

static void fail_and_die(void) {
  CUdeviceptr address;
  set_up();
  cuMemAlloc(&address, MB << 26);  // @fatal
  raise(SIGKILL);
}

SCENARIOS(SCENARIO(names), SCENARIO(pool_memory), SCENARIO(memory), SCENARIO(mappings), SCENARIO(pools),
          SCENARIO(streams), SCENARIO(threads), SCENARIO(graphs), SCENARIO(graph_updates), SCENARIO(failures),
          SCENARIO(modules), SCENARIO(contexts), SCENARIO(compiles), SCENARIO(survivors), SCENARIO(flicker),
          SCENARIO(fail_and_die))
