// Work that only the driver orders, and long chains of streams. Usage: implicit_order SCENARIO [VARIANT]
#include "tests/programs/program.h"

static void peer_copy(void) {
  use_device(1);
  CUcontext far = gpu.context;
  CUdeviceptr source = device_memory(MB);
  CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
  CUfunction produce = gpu.produce;
  use_device(0);
  CUcontext near = gpu.context;
  CUdeviceptr destination = device_memory(MB);
  REPEAT(5) {
    CHECK(cuCtxSetCurrent(far));
    LAUNCH(produce, stream, &(long){20 * MS}, &source);
    CHECK(cuCtxSetCurrent(near));
    if (is("async"))
      CHECK(cuMemcpyPeerAsync(destination, near, source, far, MB, NULL));
    else
      CHECK(cuMemcpyPeer(destination, near, source, far, MB));
    SYNC();
    CHECK(cuCtxSetCurrent(far));
    SYNC();
  }
}

// The simulated driver has no green contexts: the work of a second context ends in time, or does not.
static void green_context(void) {
  use_device(0);
  CUcontext primary = gpu.context, green;
  CUdeviceptr data = device_memory(MB);
  void *host = pinned_memory(MB);
  CHECK(cuCtxCreate(&green, 0, 0, 0));
  load_kernels();
  CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
  REPEAT(5) {
    CHECK(cuCtxSetCurrent(green));
    PRODUCE(stream, is("uncovered") ? 100 * MS : 2 * MS, data);
    CHECK(cuCtxSetCurrent(primary));
    compute_ns(3 * MS);
    SYNC();
    CHECK(cuMemcpyDtoH(host, data, MB));
    CHECK(cuStreamSynchronize(stream));
  }
}

// The same two lines never overlap, but nothing makes sure of that.
static void lucky_race(void) {
  use_device(0);
  CUdeviceptr data = device_memory(MB);
  CUstream first = new_stream(CU_STREAM_NON_BLOCKING), second = new_stream(CU_STREAM_NON_BLOCKING);
  PRODUCE(first, MS, data);
  compute_ns(5 * MS);
  CONSUME(second, 300 * MS, data);
  SYNC();
}

// A stream for each item, which waits for the one before.
static void stream_chain(void) {
  use_device(0);
  CUdeviceptr data = device_memory(4096);
  CUevent done = new_event();
  CUstream hub = new_stream(CU_STREAM_NON_BLOCKING);
  REPEAT(16000) {
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    if (is("joined")) CHECK(cuEventRecord(done, hub));
    CHECK(cuStreamWaitEvent(stream, done, 0));
    PRODUCE(stream, US, data);
    CHECK(cuEventRecord(done, stream));
    if (is("joined")) {
      CHECK(cuStreamWaitEvent(hub, done, 0));
      CONSUME(hub, US, data);
    }
    CHECK(cuStreamDestroy(stream));
  }
  SYNC();
}

SCENARIOS(SCENARIO(peer_copy), SCENARIO(green_context), SCENARIO(lucky_race), SCENARIO(stream_chain))
