#include "bench/scenery.h"

#include <stdio.h>

#include "version.h"

enum { NATIVE_FRAMES = 4000, PYTHON_FRAMES = 2000, NATIVE_DEPTH = 36, PYTHON_DEPTH = 8 };

static void put_process(Ring *ring, const Shape *shape, long rank, int64_t first_ns) {
  record_meta(ring, "version", value_text(CUWHY_VERSION));
  record_meta(ring, "mode", value_text("full"));
  record_meta(ring, "graph_nodes", value_int(0));
  record_meta(ring, "host", value_text("generated"));
  record_meta(ring, "pid", value_int(1000 + rank));
  record_meta(ring, "command", value_text("python train.py"));
  record_meta(ring, "loaded_ns", value_int(first_ns));
  record_meta(ring, "started_ns", value_int(first_ns));
  record_meta(ring, "realtime_offset_ns", value_int(0));
  record_meta(ring, "hook_cost_ns", value_int(300));
  if (shape->ranks > 1) {
    record_meta(ring, "rank", value_int(rank));
    record_meta(ring, "world_size", value_int(shape->ranks));
  }
  RING_ROW(ring, TABLE_THREADS, value_int(1), value_int(1000 + rank), value_text("python"),
           value_int(first_ns), value_null());
  RING_ROW(ring, TABLE_GPU_SOURCES, value_int(first_ns), value_text("cupti"), value_null());
  RING_ROW(ring, TABLE_DEVICES, value_int(0), value_text("Imaginary GPU"), value_null(), value_int(80L << 30),
           value_int(9), value_int(0), value_int(132), value_int(2048), value_int(32), value_int(65536),
           value_int(228 << 10), value_int(3));
  for (long id = LEGACY_STREAM; id < FIRST_STREAM + shape->streams; id++) {
    RING_ROW(ring, TABLE_STREAMS, value_int(id), value_int(1), value_int(0),
             value_text(id == LEGACY_STREAM ? "legacy" : "non-blocking"), value_int(0), value_int(id));
  }
}

static void put_apis(Ring *ring) {
  static const char *const apis[][3] = {
      [API_INIT] = {"cuInit", "cuInit", "init"},
      [API_STREAM_CREATE] = {"cudaStreamCreate", "cuStreamCreate", "stream-create"},
      [API_ALLOC] = {"cudaMalloc", "cuMemAlloc_v2", "alloc-device"},
      [API_ALLOC_PINNED] = {"cudaHostAlloc", "cuMemHostAlloc", "alloc-pinned"},
      [API_COPY] = {"cudaMemcpyAsync", "cuMemcpyHtoDAsync_v2", "copy"},
      [API_LAUNCH] = {"cudaLaunchKernel", "cuLaunchKernel", "launch"},
      [API_EVENT_RECORD] = {"cudaEventRecord", "cuEventRecord", "event-record"},
      [API_WAIT_EVENT] = {"cudaStreamWaitEvent", "cuStreamWaitEvent", "stream-wait-event"},
      [API_SYNC] = {"cudaDeviceSynchronize", "cuCtxSynchronize", "context-sync"},
  };
  for (int id = API_INIT; id <= API_SYNC; id++) {
    RING_ROW(ring, TABLE_APIS, value_int(id), value_text(apis[id][0]), value_text(apis[id][1]),
             value_text(apis[id][2]));
  }
}

static void put_kernels(Ring *ring) {
  for (int id = 1; id <= KERNEL_COUNT; id++) {
    char name[32];
    size_t length = (size_t)snprintf(name, sizeof name, "_Z7layer%02dPfPKfS1_ii", id);
    RING_ROW(ring, TABLE_KERNEL_FUNCTIONS, value_int(id), value_bytes(VALUE_MANGLED, name, length),
             value_text(name), value_null(), value_int(32), value_int(0), value_text("[8,8,8,4,4]"));
  }
}

static void put_frames(Ring *ring) {
  RING_ROW(ring, TABLE_BINARIES, value_int(1), value_text("/venv/site-packages/torch/lib/libtorch_cuda.so"),
           value_null());
  for (long id = 1; id <= NATIVE_FRAMES; id++) {
    RING_ROW(ring, TABLE_FRAMES, value_int(id), value_int(1), value_int(4096 * id), value_null(),
             value_null(), value_null());
  }
  for (long line = 1; line <= PYTHON_FRAMES; line++) {
    RING_ROW(ring, TABLE_FRAMES, value_int(NATIVE_FRAMES + line), value_null(), value_null(),
             value_text("/home/user/train.py"), value_text("forward"), value_int(line));
  }
}

// The frames are the digits of the stack's number, over and over, so that no two stacks are alike.
static void frame_list(char *text, long stack, int depth, long first_frame, long frame_count) {
  for (int i = 0; i < depth; i++) {
    long digit = (i % 2 ? stack / frame_count : stack) + 97L * i;
    text += sprintf(text, "%c%ld", i ? ',' : '[', first_frame + digit % frame_count);
  }
  sprintf(text, "]");
}

static void put_stacks(Ring *ring, long count) {
  for (long id = 1; id <= count; id++) {
    char native[NATIVE_DEPTH * 8];
    char python[PYTHON_DEPTH * 8];
    frame_list(native, id, NATIVE_DEPTH, 1, NATIVE_FRAMES);
    frame_list(python, id, PYTHON_DEPTH, NATIVE_FRAMES + 1, PYTHON_FRAMES);
    RING_ROW(ring, TABLE_STACKS, value_int(id), value_text(native), value_text(python), value_int(0));
  }
}

void scenery_put(Ring *ring, const Shape *shape, long rank, int64_t first_ns) {
  put_process(ring, shape, rank, first_ns);
  put_apis(ring);
  put_kernels(ring);
  put_frames(ring);
  put_stacks(ring, shape->stacks);
}

void scenery_put_ending(Ring *ring, int64_t end_ns) {
  record_meta(ring, "ending", value_text("exit"));
  record_meta(ring, "exit_status", value_int(0));
  record_meta(ring, "ended_ns", value_int(end_ns));
}

bool scenery_symbolize(sqlite3 *db) {
  const char *sql =
      "PRAGMA synchronous = OFF; BEGIN;"
      "INSERT INTO frame_symbols SELECT id, 0, 'at::native::op' || id, NULL, NULL FROM frames WHERE "
      "binary_id;"
      "INSERT INTO stack_blame SELECT s.id, f.file, f.line, f.function FROM stacks s"
      " JOIN frames f ON f.id = json_extract(s.python, '$[0]');"
      "INSERT INTO meta VALUES ('symbolized', 1); COMMIT";
  return sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK;
}
