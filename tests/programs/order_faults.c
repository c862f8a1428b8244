// Faults in what waits for what. Usage: order_faults SCENARIO slow|fixed
#include <cudaProfiler.h>
#include <sys/socket.h>

#include "tests/programs/program.h"

static void timer(void) {
  use_device(0);
  REPEAT(3) {
    struct timespec start, stop;
    clock_gettime(CLOCK_MONOTONIC, &start);
    SPIN(NULL, 200 * MS);
    if (!is("slow")) SYNC();
    clock_gettime(CLOCK_MONOTONIC, &stop);  // @stop-time
    printf("%ld ns\n", (stop.tv_sec - start.tv_sec) * 1000 * MS + stop.tv_nsec - start.tv_nsec);
    SYNC();
  }
}

static void handoff(void) {
  use_device(0);
  CUstream producer = new_stream(CU_STREAM_NON_BLOCKING), consumer = new_stream(CU_STREAM_NON_BLOCKING);
  CUdeviceptr data = device_memory(MB);
  CUevent ready = new_event();
  REPEAT(4) {
    PRODUCE(producer, 60 * MS, data);  // @write
    CHECK(cuEventRecord(ready, producer));
    if (!is("slow")) CHECK(cuStreamWaitEvent(consumer, ready, 0));
    CONSUME(consumer, 20 * MS, data);  // @read
    SYNC();
  }
}

// Each step of the graph forks, and the variant "late" forgets the wait in its last step only.
static void captured_handoff(void) {
  use_device(0);
  CUstream producer = new_stream(CU_STREAM_NON_BLOCKING), consumer = new_stream(CU_STREAM_NON_BLOCKING);
  CUdeviceptr data = device_memory(MB);
  CUevent event = new_event();
  CUgraph graph;
  CUgraphExec executable;
  CHECK(cuStreamBeginCapture(producer, CU_STREAM_CAPTURE_MODE_GLOBAL));
  REPEAT(3) {
    CHECK(cuEventRecord(event, producer));
    CHECK(cuStreamWaitEvent(consumer, event, 0));
    PRODUCE(producer, 4 * MS, data);  // @captured-write
    CHECK(cuEventRecord(event, producer));
    if (is("fixed") || (is("late") && i < 2)) CHECK(cuStreamWaitEvent(consumer, event, 0));
    CONSUME(consumer, 2 * MS, data);  // @captured-read
    CHECK(cuEventRecord(event, consumer));
    CHECK(cuStreamWaitEvent(producer, event, 0));
  }
  CHECK(cuStreamEndCapture(producer, &graph));
  CHECK(cuGraphInstantiate(&executable, graph, 0));
  REPEAT(5) CHECK(cuGraphLaunch(executable, producer));
  SYNC();
}

// A correct program, whose syncs are all made while recording is paused.
static void handoff_in_windows(void) {
  use_device(0);
  CUstream producer = new_stream(CU_STREAM_NON_BLOCKING), consumer = new_stream(CU_STREAM_NON_BLOCKING);
  CUdeviceptr data = device_memory(MB);
  CUevent ready = new_event();
  REPEAT(4) {
    CHECK(cuProfilerStart());
    PRODUCE(producer, 10 * MS, data);
    CHECK(cuEventRecord(ready, producer));
    CHECK(cuStreamWaitEvent(consumer, ready, 0));
    CONSUME(consumer, 5 * MS, data);
    CHECK(cuProfilerStop());
    SYNC();
  }
}

static void read_each_step(void) {
  use_device(0);
  CUdeviceptr loss = device_memory(4);
  void *host = pinned_memory(4);
  REPEAT(30) {
    compute_ns(4 * MS);
    PRODUCE(NULL, 20 * MS, loss);
    if (is("slow")) CHECK(cuMemcpyDtoH(host, loss, 4));  // @read-back
  }
  SYNC();
}

static void upload(void) {
  use_device(0);
  CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
  CUdeviceptr data = device_memory(64 * MB);
  void *host = is("slow") ? malloc(64 * MB) : pinned_memory(64 * MB);
  REPEAT(40) {
    CHECK(cuMemcpyHtoDAsync(data, host, 64 * MB, stream));  // @upload
    CONSUME(stream, 2 * MS, data);
  }
  SYNC();
  if (is("slow")) free(host);
}

static void barrier(void) {
  use_device(0);
  CUstream streams[4];
  CUdeviceptr counter = device_memory(4);
  REPEAT(4) streams[i] = new_stream(CU_STREAM_DEFAULT);
  REPEAT(16) {
    SPIN(streams[i % 4], 20 * MS);
    if (is("slow")) CHECK(cuMemsetD32Async(counter, 0, 1, NULL));  // @barrier
  }
  SYNC();
}

static void loader(void) {
  use_device(0);
  REPEAT(20) {
    if (is("slow")) sleep_ns(30 * MS);  // @sleep
    SPIN(NULL, 10 * MS);
  }
  SYNC();
}

static void idle_server(void) {
  int sockets[2];
  char request = 0;
  CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets));
  if (!fork()) {
    REPEAT(8) {
      sleep_ns((100 + i % 3 * 40) * MS);
      EXPECT(1, write(sockets[0], &request, 1));
    }
    _exit(0);
  }
  close(sockets[0]);
  use_device(0);
  while (recv(sockets[1], &request, 1, 0) == 1) {
    SPIN(NULL, 15 * MS);
    SYNC();
  }
}

// Each GPU's legacy stream is a barrier on that GPU alone.
static void two_gpus(void) {
  CUcontext contexts[2];
  REPEAT(2) {
    use_device(i);
    contexts[i] = gpu.context;
    CUstream stream = i ? new_stream(CU_STREAM_DEFAULT) : NULL;
    for (int step = 0; step < 10; step++) SPIN(stream, (i + 1) * 20 * MS);
  }
  REPEAT(2) CHECK(cuCtxSynchronize_v2(contexts[i]));
}

static CUstream branches[2];
static CUevent fork_event;

static void prepare_branches(void) {
  use_device(0);
  REPEAT(2) branches[i] = new_stream(CU_STREAM_NON_BLOCKING);
  fork_event = new_event();
}

static void capture_fork(void) {
  CHECK(cuStreamBeginCapture(branches[0], CU_STREAM_CAPTURE_MODE_GLOBAL));
  CHECK(cuEventRecord(fork_event, branches[0]));
  CHECK(cuStreamWaitEvent(branches[1], fork_event, 0));
}

static CUgraphExec capture_join(void) {
  CUgraph graph;
  CUgraphExec executable;
  CHECK(cuEventRecord(fork_event, branches[1]));
  CHECK(cuStreamWaitEvent(branches[0], fork_event, 0));
  CHECK(cuStreamEndCapture(branches[0], &graph));
  CHECK(cuGraphInstantiate(&executable, graph, 0));
  return executable;
}

static void captured_halves(void) {
  enum { PITCH = 8192, ROWS = 4096 };
  prepare_branches();
  CUdeviceptr matrix = device_memory((size_t)PITCH * ROWS);
  CUDA_MEMCPY2D left = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                        .srcHost = pinned_memory((size_t)PITCH * ROWS),
                        .srcPitch = PITCH,
                        .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                        .dstDevice = matrix,
                        .dstPitch = PITCH,
                        .WidthInBytes = PITCH / 2 + is("overlapping"),
                        .Height = ROWS};
  capture_fork();
  CHECK(cuMemcpy2DAsync(&left, branches[0]));
  CHECK(cuMemsetD2D8Async(matrix + PITCH / 2, PITCH, 1, PITCH / 2, ROWS, branches[1]));
  CUgraphExec executable = capture_join();
  REPEAT(5) CHECK(cuGraphLaunch(executable, branches[0]));
  SYNC();
}

// The second capture reads what it writes, on the same branch unless it is "racing".
static void captured_twice(void) {
  prepare_branches();
  CUdeviceptr written = device_memory(MB), other = device_memory(MB);
  CUgraphExec executables[2];
  REPEAT(2) {
    capture_fork();
    PRODUCE(branches[0], 4 * MS, written);
    CONSUME(branches[!i || is("racing")], 4 * MS, i ? written : other);
    executables[i] = capture_join();
  }
  REPEAT(10) CHECK(cuGraphLaunch(executables[is("racing") ? i / 5 : 1 - i / 5], branches[0]));
  SYNC();
}

SCENARIOS(SCENARIO(captured_halves), SCENARIO(captured_twice), SCENARIO(timer), SCENARIO(handoff),
          SCENARIO(captured_handoff), SCENARIO(handoff_in_windows), SCENARIO(read_each_step),
          SCENARIO(upload), SCENARIO(barrier), SCENARIO(loader), SCENARIO(idle_server), SCENARIO(two_gpus))
