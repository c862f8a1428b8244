// Kernel launches in each of their forms.
#include "tests/programs/program.h"

static void forms(void) {
  use_device(0);
  CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
  void *arguments[] = {&(long){MS}};
  CUlaunchAttribute cluster = {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, .value.clusterDim = {2, 1, 1}};
  CUlaunchConfig config = {8, 1, 1, 64, 1, 1, 16, stream, &cluster, 1};
  CHECK(cuLaunchKernel(gpu.spin, 2, 3, 4, 5, 6, 7, 128, stream, arguments, NULL));      // @plain
  CHECK(cuLaunchKernelEx(&config, gpu.spin, arguments, NULL));                          // @cluster
  CHECK(cuLaunchCooperativeKernel(gpu.spin, 9, 1, 1, 32, 1, 1, 0, stream, arguments));  // @cooperative
  EXPECT(CUDA_ERROR_INVALID_VALUE, cuLaunchKernel(gpu.spin, 1, 1, 1, 4096, 1, 1, 0, stream, arguments, NULL));
  SYNC();
}

// Nothing but the event of the producer's launch orders the consumer, which is launched after it has ended.
static void hand_over_by_attribute(CUlaunchAttribute attribute, CUevent event, CUstream producer,
                                   CUstream consumer, CUdeviceptr data) {
  CUlaunchConfig config = {1, 1, 1, 32, 1, 1, 0, producer, &attribute, 1};
  CHECK(cuLaunchKernelEx(&config, gpu.produce, (void *[]){&(long){2 * MS}, &data}, NULL));  // @with-event
  compute_ns(3 * MS);
  if (!is("unordered")) CHECK(cuStreamWaitEvent(consumer, event, 0));
  CONSUME(consumer, MS, data);
}

static void attribute_events(void) {
  use_device(0);
  CUdeviceptr data = device_memory(MB);
  CUstream producer = new_stream(CU_STREAM_NON_BLOCKING), consumer = new_stream(CU_STREAM_NON_BLOCKING);
  CUevent event, join = new_event();
  CHECK(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
  CUlaunchAttribute attributes[] = {
      {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT, .value.programmaticEvent.event = event},
      {.id = CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT, .value.launchCompletionEvent.event = event}};
  REPEAT(6) {
    if (is("captured")) CHECK(cuStreamBeginCapture(producer, CU_STREAM_CAPTURE_MODE_GLOBAL));
    hand_over_by_attribute(attributes[i % 2], event, producer, consumer, data);
    if (is("captured")) {
      CUgraph graph;
      CUgraphExec executable;
      CHECK(cuEventRecord(join, consumer));
      CHECK(cuStreamWaitEvent(producer, join, 0));
      CHECK(cuStreamEndCapture(producer, &graph));
      CHECK(cuGraphInstantiate(&executable, graph, 0));
      CHECK(cuGraphLaunch(executable, producer));
    }
    SYNC();
  }
}

static CUfunction find_kernel(const char *name) {
  CUlibrary library;
  CUkernel kernel;
  CUfunction function;
  if (!is("library")) return CHECK(cuModuleGetFunction(&function, gpu.module, name)), function;
  CHECK(cuLibraryLoadData(&library, &CUBIN, NULL, NULL, 0, NULL, NULL, 0));
  CHECK(cuLibraryGetKernel(&kernel, library, name));
  return (CUfunction)kernel;
}

// mix(long, float *, Pair, int), with its arguments as a list or packed in one buffer.
static void arguments(void) {
  use_device(0);
  CUfunction mix = find_kernel("_Z3mixlPf4Pairi");
  struct {
    long ns;
    CUdeviceptr out, pair[2];
    int count;
  } values = {US, device_memory(MB), {device_memory(MB), device_memory(MB) + 64}, 7};
  size_t bytes = sizeof values;
  void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &values, CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes,
                   CU_LAUNCH_PARAM_END};
  if (is("packed"))
    CHECK(cuLaunchKernel(mix, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, extra));
  else
    LAUNCH(mix, NULL, &values.ns, &values.out, values.pair, &values.count);
  SYNC();
}

// The driver gives the second kernel the handle of the first.
static void reload(void) {
  use_device(0);
  const char *names[] = {"first", "second", "third"};
  REPEAT(3) {
    CUmodule module;
    CUfunction function;
    CHECK(cuModuleLoadData(&module, &CUBIN));
    CHECK(cuModuleGetFunction(&function, module, names[i]));
    LAUNCH(function, NULL, &(long){US});
    SYNC();
    CHECK(cuModuleUnload(module));
  }
}

static void named(void) {
  use_device(0);
  pthread_setname_np(pthread_self(), "a\"\n\033[31m\xff");
  CUfunction function = find_kernel(variant);
  LAUNCH(function, NULL, &(long){30 * MS});
  SYNC();
}

static void many(void) {
  use_device(0);
  REPEAT((int)strtol(variant, NULL, 10)) SPIN(NULL, US);  // @many
  SYNC();
}

// The program ends without waiting for its work.
static void unwaited(void) {
  use_device(0);
  REPEAT(5) SPIN(NULL, MS);
  SPIN(NULL, 1000000 * MS);
}

static void devices(void) {
  CUcontext contexts[3];
  CUfunction kernels[3];
  REPEAT(3) {
    use_device(i % 2);
    if (i == 2) {
      CHECK(cuCtxCreate(&gpu.context, NULL, 0, 1));
      load_kernels();
    }
    contexts[i] = gpu.context;
    kernels[i] = gpu.spin;
  }
  REPEAT(6) {
    CHECK(cuCtxSetCurrent(contexts[i % 3]));
    LAUNCH(kernels[i % 3], NULL, &(long){20 * MS});
  }
  REPEAT(3) CHECK(cuCtxSynchronize_v2(contexts[i]));
  CHECK(cuCtxDestroy(contexts[2]));
}

SCENARIOS(SCENARIO(forms), SCENARIO(arguments), SCENARIO(reload), SCENARIO(named), SCENARIO(many),
          SCENARIO(unwaited), SCENARIO(devices), SCENARIO(attribute_events))
