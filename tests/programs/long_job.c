// Jobs for watch mode and --keep. Each steps until a line comes on its input, then changes as its variant
// says, and ends at the next line. It prints how many steps it made.
#include <poll.h>

#include "tests/programs/nccl.h"

static struct {
  CUstream stream;
  CUdeviceptr data;
  bool has_changed;
} job;

static bool now_is(const char *name) { return job.has_changed && is(name); }

static bool goes_on(void) {
  char line;
  if (poll(&(struct pollfd){.events = POLLIN}, 1, 0) <= 0) return true;
  if (job.has_changed || read(STDIN_FILENO, &line, 1) <= 0) return false;
  return job.has_changed = true;
}

static void run(void (*step)(void)) {
  use_device(0);
  job.stream = new_stream(CU_STREAM_NON_BLOCKING);
  CHECK(cuMemAlloc(&job.data, MB));  // @lasting
  puts("running");
  fflush(stdout);
  long steps = 0;
  for (; goes_on(); steps++) step();
  printf("%ld\n", steps);
}

static void misbehave(void) {
  CUdeviceptr address;
  if (now_is("stall")) sleep_ns(30 * MS);  // @stall
  if (is("warm-up") && !job.has_changed) sleep_ns(500 * MS);
  if (now_is("kernel")) PRODUCE(job.stream, 30 * MS, job.data);  // @kernel
  if (now_is("hang")) SPIN(job.stream, 100000 * MS);
  static bool persists;
  if (now_is("persistent") && !persists) SPIN(new_stream(CU_STREAM_NON_BLOCKING), 100000 * MS);
  persists = now_is("persistent");
  if (is("leak")) CHECK(cuMemAlloc(&address, 16 * MB));                           // @leak
  if (now_is("out-of-memory") && cuMemAlloc(&address, (size_t)1 << 50)) exit(1);  // @too-large
  if (now_is("error") &&
      cuLaunchKernel(gpu.spin, 0, 1, 1, 32, 1, 1, 0, job.stream, (void *[]){&(long){1}}, NULL))  // @error
    exit(1);
}

// The GPU's work takes 10 ms, in 42 kernels.
static void healthy_step(void) {
  misbehave();
  PRODUCE(job.stream, MS, job.data);
  REPEAT(40) SPIN(job.stream, 200 * US);
  CONSUME(job.stream, MS, job.data);
  CHECK(cuStreamSynchronize(job.stream));  // @sync
}

static void starved_step(void) {
  sleep_ns(10 * MS);  // @starved
  healthy_step();
}

// Evaluation has the kernels and the sync of training, in a longer step.
static void training_step(void) {
  if (!job.has_changed) {
    healthy_step();
    return;
  }
  REPEAT(2) PRODUCE(job.stream, 5 * MS, job.data);
  REPEAT(2) SPIN(job.stream, 5 * MS);
  REPEAT(2) CONSUME(job.stream, 5 * MS, job.data);
  CHECK(cuStreamSynchronize(job.stream));
}

static int requests[2];

static void *send_requests(void *unused) {
  do sleep_ns(40 * MS);
  while (write(requests[1], "", 1) == 1);
  return unused;
}

static void serving_step(void) {
  char request;
  EXPECT(1, read(requests[0], &request, 1));
  healthy_step();
}

static void graph_step(void) {
  static CUgraphExec graph;
  if (!graph) CHECK(cuGraphInstantiate(&graph, captured_spins(job.stream, 5), 0));
  CHECK(cuGraphLaunch(graph, job.stream));
  healthy_step();
}

static void *use_everything_once(void *serial) {
  CHECK(cuCtxSetCurrent(gpu.context));
  CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
  CUdeviceptr address = device_memory(MB);
  CUmodule module;
  CUfunction kernel;
  CHECK(cuModuleLoadData(&module, &CUBIN));
  CHECK(cuModuleGetFunction(&kernel, module, "_Z4spinl"));
  REPEAT(10) LAUNCH(kernel, stream, &(long){(long)serial % 1000 + i});
  CUgraph graph = captured_spins(stream, 1 + (int)((long)serial % 50));
  CUgraphExec executable;
  CHECK(cuGraphInstantiate(&executable, graph, 0));
  CHECK(cuGraphLaunch(executable, stream));
  CHECK(cuStreamSynchronize(stream));
  CHECK(cuGraphExecDestroy(executable));
  CHECK(cuGraphDestroy(graph));
  CHECK(cuModuleUnload(module));
  CHECK(cuMemFree(address));
  CHECK(cuStreamDestroy(stream));
  return NULL;
}

static void churning_step(void) {
  static long serial;
  CHECK(pthread_join(start_thread(use_everything_once, (void *)++serial), NULL));
}

// Each of these gets a row that no later call ends.
static void describing_step(void) {
  static size_t serial;
  CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
  CUmodule module;
  CUfunction kernel;
  CHECK(cuModuleLoadData(&module, &CUBIN));
  CHECK(cuModuleGetFunction(&kernel, module, "_Z4spinl"));
  LAUNCH(kernel, stream, &(long){1});
  if (!serial) nccl_load();
  nccl_communicator(NCCL_INIT, (Membership){serial + 1, 1, 0});
  CHECK(cuMemsetD2D8Async(job.data, 2 + serial++ % (MB / 4), 0, 1, 2, stream));
}

// The same graph at the start and after the change.
static void rebuilding_step(void) {
  static int builds;
  for (; builds <= job.has_changed; builds++) {
    CUgraphExec graph;
    CHECK(cuGraphInstantiate(&graph, captured_spins(job.stream, 5), 0));
    CHECK(cuGraphLaunch(graph, job.stream));
    CHECK(cuGraphExecDestroy(graph));
  }
  healthy_step();
}

static void serving(void) {
  CHECK(pipe(requests));
  start_thread(send_requests, NULL);
  run(serving_step);
}

static void training(void) { run(training_step); }
static void describing(void) { run(describing_step); }
static void rebuilding(void) { run(rebuilding_step); }
static void healthy(void) { run(healthy_step); }
static void starved(void) { run(starved_step); }
static void graphs(void) { run(graph_step); }
static void churning(void) { run(churning_step); }

SCENARIOS(SCENARIO(healthy), SCENARIO(starved), SCENARIO(graphs), SCENARIO(churning), SCENARIO(serving),
          SCENARIO(training), SCENARIO(describing), SCENARIO(rebuilding))
