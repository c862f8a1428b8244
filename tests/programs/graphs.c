// Capturing, building, cloning and updating graphs.
#include "tests/programs/program.h"

static void add_one(void *sum) { *(int *)sum += 1; }
static void add_hundred(void *sum) { *(int *)sum += 100; }

static CUgraphExec instantiate(CUgraph graph) {
  CUgraphExec executable;
  CHECK(cuGraphInstantiate(&executable, graph, 0));
  return executable;
}

static CUstreamCaptureMode capture_mode(void) {
  if (is("relaxed")) return CU_STREAM_CAPTURE_MODE_RELAXED;
  return is("thread-local") ? CU_STREAM_CAPTURE_MODE_THREAD_LOCAL : CU_STREAM_CAPTURE_MODE_GLOBAL;
}

// The capture forks onto a second stream, and stays open while earlier work ends and the tracer collects it.
static void capture(void) {
  use_device(0);
  CUstream stream = new_stream(CU_STREAM_DEFAULT), side = new_stream(CU_STREAM_DEFAULT);
  CUstream busy = new_stream(CU_STREAM_NON_BLOCKING);
  CUevent fork = new_event(), join = new_event();
  CUdeviceptr data = device_memory(MB);
  void *host = pinned_memory(MB);
  CUgraph graph;
  int sum = 0;
  SPIN(stream, 50 * MS);
  CHECK(cuStreamBeginCapture(stream, capture_mode()));
  PRODUCE(stream, 2 * MS, data);  // @first-node
  CHECK(cuEventRecord(fork, stream));
  CHECK(cuStreamWaitEvent(side, fork, 0));
  CONSUME(side, 3 * MS, data);  // @side-node
  CHECK(cuMemcpyDtoHAsync(host, data, 1000, stream));
  CHECK(cuLaunchHostFunc(stream, add_one, &sum));  // @host-node
  SPIN(busy, MS);
  sleep_ns(400 * MS);
  CHECK(cuEventRecord(join, side));
  CHECK(cuStreamWaitEvent(stream, join, 0));
  CHECK(cuStreamEndCapture(stream, &graph));
  size_t nodes;
  CHECK(cuGraphGetNodes(graph, NULL, &nodes));
  EXPECT(4, nodes);
  CUgraphExec executable = instantiate(graph);
  CHECK(cuGraphDestroy(graph));
  REPEAT(5) CHECK(cuGraphLaunch(executable, stream));  // @replay
  CHECK(cuGraphExecDestroy(executable));
  SYNC();
  EXPECT(5, sum);
}

static void invalidated(void) {
  use_device(0);
  CUstream stream = new_stream(CU_STREAM_DEFAULT);
  CUgraph graph;
  CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  SPIN(stream, MS);
  EXPECT(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, cuStreamSynchronize(stream));
  EXPECT(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, cuStreamEndCapture(stream, &graph));
  SPIN(stream, MS);
  SYNC();
}

static void *query_event(void *event) {
  cuEventQuery(event);
  return NULL;
}

// What a tracer's own thread must never do.
static void query_from_another_thread(void) {
  use_device(0);
  CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
  CUevent event = new_event();
  CUgraph graph;
  CHECK(cuStreamBeginCapture(stream, capture_mode()));
  pthread_join(start_thread(query_event, event), NULL);
  printf("%d\n", cuStreamEndCapture(stream, &graph));
}

static CUDA_KERNEL_NODE_PARAMS spin_node(void **arguments) {
  return (CUDA_KERNEL_NODE_PARAMS){gpu.spin, 1, 1, 1, 32, 1, 1, 0, arguments, NULL, NULL, NULL};
}

static CUgraphNode kernel_node, host_node;

static CUgraph build(long ns, CUhostFn function, int *sum) {
  CUgraph graph;
  CUDA_KERNEL_NODE_PARAMS kernel = spin_node((void *[]){&ns});
  CHECK(cuGraphCreate(&graph, 0));
  CHECK(cuGraphAddKernelNode(&kernel_node, graph, NULL, 0, &kernel));  // @added-node
  CHECK(cuGraphAddHostNode(&host_node, graph, &kernel_node, 1, &(CUDA_HOST_NODE_PARAMS){function, sum}));
  return graph;
}

static void nested(void) {
  use_device(0);
  int sum = 0;
  CUgraph child = build(2 * MS, add_one, &sum), parent = build(3 * MS, add_hundred, &sum), clone;
  CUgraphNode node;
  CHECK(cuGraphAddChildGraphNode(&node, parent, &host_node, 1, child));
  CHECK(cuGraphClone(&clone, parent));
  CHECK(cuGraphDestroy(child));
  CHECK(cuGraphDestroy(parent));
  CUgraphExec executable = instantiate(clone);
  CHECK(cuGraphDestroy(clone));
  REPEAT(3) CHECK(cuGraphLaunch(executable, NULL));
  SYNC();
  EXPECT(303, sum);
}

static void update(void) {
  use_device(0);
  int sum = 0;
  CUgraphExec executable = instantiate(build(2 * MS, add_one, &sum));
  CUgraphNode first_kernel = kernel_node, first_host = host_node;
  CHECK(cuGraphLaunch(executable, NULL));
  CHECK(cuGraphExecUpdate(executable, build(4 * MS, add_hundred, &sum), &(CUgraphExecUpdateResultInfo){0}));
  CHECK(cuGraphLaunch(executable, NULL));
  CUDA_KERNEL_NODE_PARAMS kernel = spin_node((void *[]){&(long){6 * MS}});
  CHECK(cuGraphExecKernelNodeSetParams(executable, first_kernel, &kernel));
  CHECK(cuGraphExecHostNodeSetParams(executable, first_host, &(CUDA_HOST_NODE_PARAMS){add_one, &sum}));
  CHECK(cuGraphLaunch(executable, NULL));
  SYNC();
  EXPECT(102, sum);
}

// A program that reads its host node back must find its own function and data.
static void read_back(void) {
  use_device(0);
  int sum = 0;
  CUgraph graph = build(MS, add_one, &sum);
  CUDA_HOST_NODE_PARAMS host;
  CHECK(cuGraphHostNodeGetParams(host_node, &host));
  EXPECT(true, host.fn == add_one && host.userData == &sum);
  host.fn = add_hundred;
  CHECK(cuGraphHostNodeSetParams(host_node, &host));
  CHECK(cuGraphLaunch(instantiate(graph), NULL));
  SYNC();
  EXPECT(100, sum);
}

static void first_launch_after_a_copy(void) {
  use_device(0);
  CUgraphExec executable = instantiate(captured_spins(new_stream(CU_STREAM_DEFAULT), 3));
  CHECK(cuMemcpyHtoD(device_memory(MB), pinned_memory(MB), MB));
  checkpoint("copied");
  CHECK(cuGraphLaunch(executable, NULL));
  SYNC();
}

SCENARIOS(SCENARIO(first_launch_after_a_copy), SCENARIO(capture), SCENARIO(invalidated),
          SCENARIO(query_from_another_thread), SCENARIO(nested), SCENARIO(update), SCENARIO(read_back))
