// Writes the trace of an imaginary training job through the real store, and prints how the writer did.
// Each step uploads a batch, launches kernels over all streams, joins one of them by an event, and waits.
#include <getopt.h>
#include <glob.h>
#include <limits.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzer/util/memory.h"
#include "bench/scenery.h"
#include "call_kind.h"
#include "store/system.h"

enum { STEP_LAUNCHES = 1000, TIMES_PER_FLUSH = 1 << 16 };
#define FIRST_NS (1000000 * NS_PER_S)  // a machine that has been up for days has long timestamps
#define DEVICE_BASE UINT64_C(0x7f0000000000)
#define PINNED_BASE UINT64_C(0x7e0000000000)
#define BUFFER_BYTES (UINT64_C(512) << 10)

typedef struct {
  Shape shape;
  Ring *ring, *collector;
  uint64_t last_id, launched, random;
  int64_t now_ns, began_ns, began_cpu_ns;
  int64_t *stream_free_ns;
  int64_t gpu_done_ns;
  GpuTime times[TIMES_PER_FLUSH];
  size_t time_count;
} Job;

static int64_t random_below(Job *job, int64_t limit) {
  job->random = job->random * UINT64_C(6364136223846793005) + 1;
  return (int64_t)(job->random >> 33) % limit;
}

static void flush_times(Job *job) {
  ring_put_gpu_times(job->collector, job->times, job->time_count);
  job->time_count = 0;
}

static void put_call(Job *job, CallRecord *call, int64_t duration_ns) {
  call->id = ++job->last_id;
  call->thread_id = 1;
  if (!call->stack_id) call->stack_id = 1;
  call->start_ns = job->now_ns + 1500 + random_below(job, 1000);
  call->end_ns = job->now_ns = call->start_ns + duration_ns;
  ring_put_call(job->ring, call);
}

static void enqueue(Job *job, CallRecord *call, int64_t gpu_ns) {
  call->work_id = 2 * (job->last_id + 1);
  put_call(job, call, 3000 + random_below(job, 800));
  int64_t *free_ns = &job->stream_free_ns[call->stream_id];
  int64_t start_ns = (*free_ns > job->now_ns ? *free_ns : job->now_ns) + 1000;
  *free_ns = start_ns + gpu_ns;
  if (*free_ns > job->gpu_done_ns) job->gpu_done_ns = *free_ns;
  job->times[job->time_count++] = (GpuTime){call->work_id, start_ns, *free_ns};
  if (job->time_count == TIMES_PER_FLUSH) flush_times(job);
}

// Each stream keeps to buffers of its own, so the job has no race.
static uint64_t buffer_of(const Job *job, long stream, uint64_t choice) {
  uint64_t per_stream = (uint64_t)(job->shape.allocations / job->shape.streams);
  return DEVICE_BASE + (choice % per_stream * (uint64_t)job->shape.streams + (uint64_t)stream) * BUFFER_BYTES;
}

static void launch(Job *job) {
  uint64_t n = job->launched++;
  uint64_t place = n % STEP_LAUNCHES;
  long stream = (long)(n % (uint64_t)job->shape.streams);
  uint64_t turn = job->shape.allocations > STEP_LAUNCHES ? n / (uint64_t)job->shape.streams : place;
  uint32_t function = 1 + (uint32_t)(place % KERNEL_COUNT);
  CallRecord call = {.api_id = API_LAUNCH,
                     .stack_id = 1 + (uint32_t)(n % (uint64_t)job->shape.stacks),
                     .stream_id = FIRST_STREAM + (uint32_t)stream,
                     .flags = RECORD_HAS_SHAPE,
                     .shape = {function, {8 + (uint32_t)(place % 5), 1, 1}, {128, 1, 1}, 0},
                     .argument_count = 5,
                     .arguments = {buffer_of(job, stream, turn), buffer_of(job, stream, turn + 1),
                                   buffer_of(job, stream, turn + 2), ARGUMENT_SCALAR | 4096,
                                   ARGUMENT_SCALAR | (job->shape.unique_arguments ? n : place)}};
  for (uint64_t i = 0; i < call.argument_count; i++) call.arguments[i] |= i << ARGUMENT_INDEX_SHIFT;
  enqueue(job, &call, 4000 + 200 * function + random_below(job, 500));
}

static void keep_pace(const Job *job) {
  if (!job->shape.rate) return;
  int64_t due_ns = job->began_ns + (int64_t)job->launched * NS_PER_S / job->shape.rate;
  int64_t early_ns = due_ns - clock_ns(CLOCK_MONOTONIC);
  if (early_ns > 0) usleep((useconds_t)(early_ns / 1000));
}

static void step(Job *job) {
  CallRecord upload = {.api_id = API_COPY,
                       .stream_id = FIRST_STREAM,
                       .flags = MEMORY_DEVICE << CALL_DESTINATION_SHIFT | MEMORY_PINNED << CALL_SOURCE_SHIFT,
                       .memory = {DEVICE_BASE, PINNED_BASE, BUFFER_BYTES}};
  enqueue(job, &upload, 20000);
  for (int i = 0; i < STEP_LAUNCHES && job->launched < (uint64_t)job->shape.launches; i++) launch(job);
  uint32_t last_stream = FIRST_STREAM + (uint32_t)job->shape.streams - 1;
  put_call(job, &(CallRecord){.api_id = API_EVENT_RECORD, .stream_id = last_stream, .object_id = 1}, 1000);
  put_call(job, &(CallRecord){.api_id = API_WAIT_EVENT, .stream_id = FIRST_STREAM, .object_id = 1}, 1000);
  int64_t wait_ns = job->gpu_done_ns > job->now_ns ? job->gpu_done_ns - job->now_ns : 0;
  put_call(job, &(CallRecord){.api_id = API_SYNC, .stream_id = LEGACY_STREAM}, wait_ns + 4000);
  keep_pace(job);
}

static void start_up(Job *job) {
  put_call(job, &(CallRecord){.api_id = API_INIT}, 200 * NS_PER_MS);
  for (uint32_t i = 0; i < job->shape.streams; i++) {
    put_call(job, &(CallRecord){.api_id = API_STREAM_CREATE, .stream_id = FIRST_STREAM + i}, 8000);
  }
  CallRecord allocation = {
      .api_id = API_ALLOC_PINNED, .stream_id = LEGACY_STREAM, .memory = {PINNED_BASE, 0, BUFFER_BYTES}};
  put_call(job, &allocation, 900000);
  allocation.api_id = API_ALLOC;
  for (long i = 0; i < job->shape.allocations; i++) {
    allocation.memory.address = DEVICE_BASE + (uint64_t)i * BUFFER_BYTES;
    put_call(job, &allocation, 5000);
  }
}

static void print_figures(const Job *job, sqlite3 *db, const char *path, double seconds) {
  sqlite3_stmt *waits = NULL;
  sqlite3_prepare_v2(db, "SELECT total(duration_ns) / 1e6 FROM own_time", -1, &waits, NULL);
  sqlite3_step(waits);
  struct stat file = {0};
  struct rusage usage;
  stat(path, &file);
  getrusage(RUSAGE_SELF, &usage);
  double launches = (double)job->launched;
  printf("launches_per_s=%.0f\nbytes_per_launch=%.1f\nwaited_ms=%.1f\npeak_mb=%.1f\n", launches / seconds,
         (double)file.st_size / launches, sqlite3_column_double(waits, 0), (double)usage.ru_maxrss / 1024);
  printf("cpu_us_per_launch=%.2f\n",
         (double)(clock_ns(CLOCK_PROCESS_CPUTIME_ID) - job->began_cpu_ns) / 1e3 / launches);
  sqlite3_finalize(waits);
}

static bool finish_file(const Job *job, const StoreOptions *options, double seconds) {
  char pattern[PATH_MAX];
  snprintf(pattern, sizeof pattern, "%s/%s-*-%d.db", options->directory, options->stem, getpid());
  glob_t found;
  if (glob(pattern, 0, NULL, &found) != 0) return false;
  sqlite3 *db = NULL;
  bool ok = sqlite3_open(found.gl_pathv[0], &db) == SQLITE_OK && scenery_symbolize(db);
  if (ok) print_figures(job, db, found.gl_pathv[0], seconds);
  sqlite3_close(db);
  globfree(&found);
  return ok;
}

static bool write_rank(const Shape *shape, const char *directory, long rank) {
  char stem[32];
  snprintf(stem, sizeof stem, "rank%ld", rank);
  StoreOptions options = {.directory = directory, .stem = stem};
  Store *store = store_open(&options);
  if (!store) return false;
  Job *job = allocate(1, sizeof *job);
  job->shape = *shape;
  job->random = (uint64_t)rank;
  job->now_ns = FIRST_NS;
  job->ring = ring_acquire(store);
  job->collector = ring_acquire(store);
  job->stream_free_ns = allocate((size_t)(FIRST_STREAM + shape->streams), sizeof *job->stream_free_ns);

  scenery_put(job->ring, shape, rank, FIRST_NS);
  start_up(job);
  job->began_ns = clock_ns(CLOCK_MONOTONIC);
  job->began_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
  while (job->launched < (uint64_t)shape->launches) step(job);
  flush_times(job);
  scenery_put_ending(job->ring, job->now_ns);
  store_close(store);

  bool ok = finish_file(job, &options, (double)(clock_ns(CLOCK_MONOTONIC) - job->began_ns) / NS_PER_S);
  free(job->stream_free_ns);
  free(job);
  return ok;
}

static bool parse_options(int argc, char **argv, Shape *shape) {
  static const struct option options[] = {{"launches", 1, NULL, 0},
                                          {"streams", 1, NULL, 0},
                                          {"stacks", 1, NULL, 0},
                                          {"allocations", 1, NULL, 0},
                                          {"ranks", 1, NULL, 0},
                                          {"rate", 1, NULL, 0},
                                          {"unique-arguments", 0, NULL, 0},
                                          {0}};
  long *values[] = {&shape->launches, &shape->streams, &shape->stacks,          &shape->allocations,
                    &shape->ranks,    &shape->rate,    &shape->unique_arguments};
  for (int index = 0, found; (found = getopt_long(argc, argv, "", options, &index)) != -1;) {
    if (found != 0) return false;
    *values[index] = optarg ? strtol(optarg, NULL, 10) : 1;
    if (*values[index] < 1) return false;
  }
  if (shape->allocations < 3 * shape->streams) shape->allocations = 3 * shape->streams;
  return optind == argc - 1;
}

int main(int argc, char **argv) {
  Shape shape = {.launches = 1000000, .streams = 1, .stacks = 500, .allocations = 200, .ranks = 1};
  if (!parse_options(argc, argv, &shape)) {
    fprintf(stderr,
            "usage: %s [--launches N] [--streams N] [--stacks N] [--allocations N] [--ranks N]\n"
            "       [--rate LAUNCHES_PER_SECOND] [--unique-arguments] FOLDER\n",
            argv[0]);
    return 2;
  }
  for (long rank = 0; rank < shape.ranks; rank++) {
    if (!write_rank(&shape, argv[optind], rank)) return 1;
  }
  return 0;
}
