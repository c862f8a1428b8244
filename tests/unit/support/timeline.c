// Writes a timeline's trace file.
#include <stdarg.h>
#include <stddef.h>
#include <string.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "embed.h"
#include "tests/unit/support/timeline_state.h"
#include "version.h"

EMBED(schema, "include/schema.sql");

static void must(Timeline *timeline, bool held, const char *what) {
  if (held) return;
  fprintf(stderr, "timeline: %s: %s\n", what,
          timeline->db ? sqlite3_errmsg(timeline->db) : "the trace is closed");
  abort();
}

void timeline_sql(Timeline *timeline, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *sql = sqlite3_vmprintf(format, arguments);
  va_end(arguments);
  must(timeline, timeline->db && sqlite3_exec(timeline->db, sql, NULL, NULL, NULL) == SQLITE_OK, sql);
  sqlite3_free(sql);
}

// Gives equal descriptions one id, and returns whether it is new. Frees the description.
static bool intern(Timeline *timeline, char *description, uint32_t *id) {
  int64_t *known = map_slot(&timeline->known, XXH3_64bits(description, strlen(description)));
  free(description);
  bool is_new = !*known;
  if (is_new) *known = (int64_t)timeline->known.count;
  *id = (uint32_t)*known;
  return is_new;
}

static uint32_t add_stream(Timeline *timeline, const char *kind, int device) {
  bool legacy = strcmp(kind, "legacy") == 0;
  uint32_t id = (uint32_t)timeline->streams.count;
  ARRAY_PUSH(timeline->streams, (TestStream){.device = device,
                                             .legacy = legacy,
                                             .blocking = !legacy && strcmp(kind, "non-blocking") != 0});
  timeline_sql(timeline, "INSERT INTO streams VALUES (%u, %d, %d, %Q, 0, %u)", id, device + 1, device, kind,
               id);
  return id;
}

uint32_t timeline_stream_on(Timeline *timeline, const char *kind, int device) {
  if (!timeline->legacy_streams[device]) {
    timeline_sql(timeline,
                 "INSERT INTO devices VALUES (%d, 'Test GPU', 'GPU-%d', 80 << 30, 9, 0, 132, 2048, 32, "
                 "65536, 233472, 3)",
                 device, device);
    timeline->legacy_streams[device] = add_stream(timeline, "legacy", device);
  }
  return strcmp(kind, "legacy") == 0 ? timeline->legacy_streams[device] : add_stream(timeline, kind, device);
}

uint32_t timeline_stream(Timeline *timeline, const char *kind) {
  return timeline_stream_on(timeline, kind, 0);
}

Timeline *timeline_new(void) {
  Timeline *timeline = allocate(1, sizeof *timeline);
  snprintf(timeline->directory, sizeof timeline->directory, "/tmp/cuwhy-timeline-XXXXXX");
  must(timeline, mkdtemp(timeline->directory) != NULL, "mkdtemp");
  snprintf(timeline->path, sizeof timeline->path, "%s/app.db", timeline->directory);
  must(timeline, sqlite3_open(timeline->path, &timeline->db) == SQLITE_OK, "open");
  timeline_sql(
      timeline,
      "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA application_id = %d; PRAGMA user_version "
      "= %d;"
      "BEGIN; %s;"
      "INSERT INTO meta VALUES ('mode', 'full'), ('pid', 101), ('host', 'test'), ('command', './app'),"
      " ('executable', '/home/me/app'), ('started_ns', %lld), ('ending', 'exit'), ('exit_status', 0), "
      "('symbolized', 1);"
      "INSERT INTO binaries VALUES (1, '/home/me/app', NULL), (2, '/usr/lib/libtorch_cuda.so', NULL)",
      TRACE_APPLICATION_ID, TRACE_FORMAT, schema, TIMELINE_ORIGIN);
  sqlite3_prepare_v2(timeline->db, "INSERT INTO call_log VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)", -1,
                     &timeline->add_call, NULL);
  sqlite3_prepare_v2(timeline->db, "INSERT INTO gpu_times VALUES (?,?,?)", -1, &timeline->add_time, NULL);
  ARRAY_PUSH(timeline->streams, (TestStream){0});
  timeline_stream(timeline, "legacy");
  timeline_thread(timeline, MAIN_THREAD);
  return timeline;
}

void timeline_light_mode(Timeline *timeline) {
  timeline->light = true;
  timeline_sql(timeline, "UPDATE meta SET value = 'light' WHERE key = 'mode'");
}

uint32_t timeline_stack(Timeline *timeline, int line) {
  uint32_t id;
  if (!intern(timeline, format_text("stack %d", line), &id)) return id;
  timeline_sql(timeline,
               "INSERT INTO frames VALUES (%u, %d, %d, NULL, NULL, NULL); INSERT INTO stacks VALUES (%u, "
               "'[%u]', NULL, 0);"
               "INSERT INTO frame_symbols VALUES (%u, 0, %Q, %Q, %d)",
               id, line ? 1 : 2, 4096 + line, id, id, id, line ? "main" : "worker",
               line ? "/home/me/app.cu" : NULL, line);
  if (line)
    timeline_sql(timeline, "INSERT INTO stack_blame VALUES (%u, '/home/me/app.cu', %d, 'main')", id, line);
  return id;
}

static uint32_t python_frame(Timeline *timeline, const char *file, const char *function, int line) {
  uint32_t id;
  if (intern(timeline, format_text("frame %s %s %d", file, function, line), &id))
    timeline_sql(timeline, "INSERT INTO frames VALUES (%u, NULL, NULL, %Q, %Q, %d)", id, file, function,
                 line);
  return id;
}

uint32_t timeline_python_stack(Timeline *timeline, int line, const char *file, const char *function) {
  uint32_t outer = python_frame(timeline, "/home/me/app.py", "main", line), id;
  uint32_t inner = file ? python_frame(timeline, file, function, 1) : 0;
  if (!intern(timeline, format_text("python %u %u", inner, outer), &id)) return id;
  char *frames = inner ? format_text("[%u,%u]", inner, outer) : format_text("[%u]", outer);
  timeline_sql(timeline,
               "INSERT INTO stacks VALUES (%u, '[]', %Q, 0); INSERT INTO stack_blame VALUES (%u, "
               "'/home/me/app.py', %d, 'main')",
               id, frames, id, line);
  free(frames);
  return id;
}

static uint32_t api_of(Timeline *timeline, const CallSpec *spec) {
  static const char *const KINDS[] = {
#define X(name, text) text,
      CALL_KINDS(X)
#undef X
  };
  static const char *const NAMES[KIND_COUNT] = {[KIND_LAUNCH] = "cudaLaunchKernel",
                                                [KIND_COPY] = "cudaMemcpyAsync",
                                                [KIND_MEMSET] = "cudaMemsetAsync",
                                                [KIND_CALLBACK] = "cudaLaunchHostFunc",
                                                [KIND_ALLOC_DEVICE] = "cudaMalloc",
                                                [KIND_FREE_DEVICE] = "cudaFree",
                                                [KIND_ALLOC_PINNED] = "cudaMallocHost",
                                                [KIND_FREE_PINNED] = "cudaFreeHost",
                                                [KIND_ALLOC_POOL] = "cudaMallocAsync",
                                                [KIND_FREE_POOL] = "cudaFreeAsync",
                                                [KIND_STREAM_SYNC] = "cudaStreamSynchronize",
                                                [KIND_EVENT_SYNC] = "cudaEventSynchronize",
                                                [KIND_CONTEXT_SYNC] = "cudaDeviceSynchronize",
                                                [KIND_GRAPH_LAUNCH] = "cudaGraphLaunch",
                                                [KIND_GRAPH_INSTANTIATE] = "cudaGraphInstantiate",
                                                [KIND_COMPILE] = "nvrtcCompileProgram",
                                                [KIND_MODULE_LOAD] = "cuModuleLoadData"};
  const char *name = NAMES[spec->kind] ? NAMES[spec->kind] : KINDS[spec->kind];
  if (spec->kind == KIND_COPY && (spec->flags & CALL_SYNCHRONOUS)) name = "cudaMemcpy";
  if (spec->name) name = spec->name;
  uint32_t id;
  if (intern(timeline, format_text("api %d %s", spec->kind, name), &id))
    timeline_sql(timeline, "INSERT INTO apis VALUES (%u, %Q, %Q, %Q)", id, name, name, KINDS[spec->kind]);
  return id;
}

static uint32_t shape_of(Timeline *timeline, const CallSpec *spec) {
  const char *name = spec->kernel ? spec->kernel : "work(float*)";
  uint32_t function, shape, blocks = spec->blocks ? spec->blocks : 132;
  if (intern(timeline, format_text("kernel %s", name), &function))
    timeline_sql(timeline, "INSERT INTO kernel_functions VALUES (%u, %Q, %Q, NULL, 16, 0, NULL)", function,
                 name, spec->mangled ? spec->mangled : name);
  if (intern(timeline, format_text("shape %u %u", function, blocks), &shape))
    timeline_sql(timeline, "INSERT INTO launch_shapes VALUES (%u, %u, %u, 1, 1, 128, 1, 1, 0)", shape,
                 function, blocks);
  return shape;
}

static uint32_t arguments_of(Timeline *timeline, const CallSpec *spec) {
  const unsigned char *bytes = (const unsigned char *)spec->words;
  size_t size = spec->word_count * sizeof *spec->words;
  char *hex = allocate(2 * size + 1, 1);
  for (size_t i = 0; i < size; i++) snprintf(hex + 2 * i, 3, "%02x", bytes[i]);
  uint32_t id;
  if (intern(timeline, format_text("words %s", hex), &id))
    timeline_sql(timeline, "INSERT INTO kernel_arguments VALUES (%u, x'%s')", id, hex);
  free(hex);
  return id;
}

static void insert(Timeline *timeline, sqlite3_stmt *statement, const int64_t *values) {
  for (int i = 0; i < sqlite3_bind_parameter_count(statement); i++)
    sqlite3_bind_int64(statement, i + 1, values[i]);
  must(timeline, sqlite3_step(statement) == SQLITE_DONE, "insert");
  sqlite3_reset(statement);
}

int64_t timeline_write_call(Timeline *timeline, const CallSpec *spec, const Made *made, bool ran) {
  int64_t id = ++timeline->next_id, gpu_start = TIMELINE_ORIGIN + made->gpu.start;
  bool launch = spec->kind == KIND_LAUNCH, work = ran && spec->kind != KIND_CALLBACK && !timeline->light;
  uint32_t object = launch && !spec->object ? shape_of(timeline, spec) : spec->object;
  uint32_t detail = spec->word_count ? arguments_of(timeline, spec) : spec->detail;
  insert(timeline, timeline->add_call,
         (int64_t[]){id, api_of(timeline, spec), timeline->thread, TIMELINE_ORIGIN + made->host.start,
                     length_of(made->host), spec->stack, spec->stream, spec->result, work ? 2 * id : 0,
                     spec->flags, object, detail, (int64_t)spec->address, (int64_t)spec->source,
                     (int64_t)spec->bytes});
  if (work && !spec->untimed) insert(timeline, timeline->add_time, (int64_t[]){2 * id, gpu_start, spec->gpu});
  if (ran && spec->kind == KIND_CALLBACK)
    timeline_sql(timeline, "INSERT INTO callback_runs VALUES (%lld, 0, %d, %lld, %lld, %lld, 0, NULL)", id,
                 MAX_TEST_THREADS, gpu_start, spec->gpu, spec->gpu);
  return id;
}

const char *timeline_path(Timeline *timeline) {
  if (!timeline->db) return timeline->path;
  sqlite3_finalize(timeline->add_call);
  sqlite3_finalize(timeline->add_time);
  timeline_sql(timeline, "INSERT OR IGNORE INTO meta SELECT 'ended_ns', max(start_ns) FROM call_log; COMMIT");
  sqlite3_close(timeline->db);
  timeline->db = NULL;
  return timeline->path;
}

void timeline_free(Timeline *timeline) {
  json_decref(timeline->report);
  model_free(timeline->model);
  if (timeline->trace) trace_close(timeline->trace);
  unlink(timeline_path(timeline));
  rmdir(timeline->directory);
  for (size_t i = 0; i < timeline->streams.count; i++) free(timeline->streams.items[i].work_ends.items);
  free(timeline->streams.items);
  map_free(&timeline->known);
  free(timeline);
}

void timeline_end_window(Timeline *timeline, int64_t start) {
  timeline_sql(timeline, "INSERT INTO windows VALUES (%lld, %lld)", TIMELINE_ORIGIN + start,
               TIMELINE_ORIGIN + timeline_now(timeline));
}
