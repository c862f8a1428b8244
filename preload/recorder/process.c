#include "preload/recorder/process.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "preload/base/api.h"
#include "preload/base/options.h"
#include "preload/base/time.h"
#include "store/system.h"
#include "version.h"

// These two lists are the only variables that reach a trace. docs/privacy.md has them too.
static const char *const recorded_variables[] = {"CUDA_VISIBLE_DEVICES",
                                                 "CUDA_DEVICE_ORDER",
                                                 "CUDA_DEVICE_MAX_CONNECTIONS",
                                                 "CUDA_DEVICE_MAX_COPY_CONNECTIONS",
                                                 "CUDA_LAUNCH_BLOCKING",
                                                 "CUDA_MODULE_LOADING",
                                                 "CUDA_MODULE_DATA_LOADING",
                                                 "CUDA_SCALE_LAUNCH_QUEUES",
                                                 "CUDA_CACHE_DISABLE",
                                                 "CUDA_CACHE_MAXSIZE",
                                                 "CUDA_CACHE_PATH",
                                                 "CUDA_FORCE_PTX_JIT",
                                                 "CUDA_FORCE_JIT",
                                                 "CUDA_DISABLE_PTX_JIT",
                                                 "PYTORCH_CUDA_ALLOC_CONF",
                                                 "PYTORCH_ALLOC_CONF",
                                                 "PYTORCH_NO_CUDA_MEMORY_CACHING",
                                                 "XLA_PYTHON_CLIENT_ALLOCATOR",
                                                 NULL};

// Read again at exit: they act at any time, and a program may set them after its first CUDA call.
static const char *const cache_variables[] = {"JAX_COMPILATION_CACHE_DIR",
                                              "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS",
                                              "TORCHINDUCTOR_CACHE_DIR",
                                              "TORCHINDUCTOR_FORCE_DISABLE_CACHES",
                                              "TRITON_CACHE_DIR",
                                              "TRITON_ALWAYS_COMPILE",
                                              "CUPY_CACHE_DIR",
                                              "CUPY_CACHE_IN_MEMORY",
                                              "WARP_CACHE_PATH",
                                              NULL};

// In order of precedence: torchrun may run inside an MPI or Slurm job.
static const char *const rank_variables[] = {"RANK",      "OMPI_COMM_WORLD_RANK", "PMI_RANK",
                                             "PMIX_RANK", "SLURM_PROCID",         NULL};
static const char *const local_rank_variables[] = {"LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK",
                                                   "MPI_LOCALRANKID", "SLURM_LOCALID", NULL};
static const char *const size_variables[] = {"WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_NTASKS",
                                             NULL};

static int argument_count;
static char **argument_list;

void process_keep_arguments(int count, char **arguments) {
  argument_count = count;
  argument_list = arguments;
}

static void write_quoted(FILE *out, const char *word) {
  static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";
  if (*word && !word[strspn(word, plain)]) {
    fputs(word, out);
    return;
  }
  fputc('\'', out);
  for (; *word; word++) {
    if (*word == '\'') fputs("'\\'", out);
    fputc(*word, out);
  }
  fputc('\'', out);
}

void process_describe_command(Ring *ring) {
  char *command = NULL;
  size_t length = 0;
  FILE *out = open_memstream(&command, &length);
  if (!out) return;
  for (int i = 0; i < argument_count && argument_list[i]; i++) {
    if (i) fputc(' ', out);
    write_quoted(out, argument_list[i]);
  }
  if (fclose(out) == 0) record_meta(ring, "command", value_text(command));
  free(command);
}

static void describe_link(Ring *ring, const char *key, const char *link) {
  char target[PATH_MAX];
  ssize_t length = readlink(link, target, sizeof target);
  if (length > 0) record_meta(ring, key, value_bytes(VALUE_TEXT, target, (size_t)length));
}

static void describe_host(Ring *ring) {
  char text[256] = "";
  if (gethostname(text, sizeof text - 1) == 0) record_meta(ring, "host", value_text(text));
  if (read_small_file("/proc/sys/kernel/random/boot_id", text, sizeof text) && *text)
    record_meta(ring, "boot_id", value_bytes(VALUE_TEXT, text, strcspn(text, "\n")));
}

static void describe_number(Ring *ring, const char *key, const char *const *variables) {
  for (; *variables; variables++) {
    const char *text = getenv(*variables);
    char *end = NULL;
    long number = text ? strtol(text, &end, 10) : -1;
    if (number < 0 || end == text || *end) continue;
    record_meta(ring, key, value_int(number));
    return;
  }
}

static void describe_variables(Ring *ring, const char *const *names) {
  for (; *names; names++) {
    char key[64];
    snprintf(key, sizeof key, "env.%s", *names);
    const char *value = getenv(*names);
    if (value) record_meta(ring, key, value_text(value));
  }
}

void process_describe_caches(Ring *ring) { describe_variables(ring, cache_variables); }

static void describe_environment(Ring *ring) {
  describe_variables(ring, recorded_variables);
  process_describe_caches(ring);
  describe_number(ring, "rank", rank_variables);
  describe_number(ring, "local_rank", local_rank_variables);
  describe_number(ring, "world_size", size_variables);
}

void process_describe(Ring *ring, int64_t started_ns) {
  record_meta(ring, "version", value_text(CUWHY_VERSION));
  record_meta(ring, "mode", value_text(mode_name(options.mode)));
  record_meta(ring, "graph_nodes", value_int(options.graph_nodes));
  record_meta(ring, "pid", value_int(getpid()));
  record_meta(ring, "parent_pid", value_int(getppid()));
  record_meta(ring, "loaded_ns", value_int(options.loaded_ns));
  record_meta(ring, "started_ns", value_int(started_ns));
  record_meta(ring, "realtime_offset_ns", value_int(realtime_offset_ns()));
  process_describe_command(ring);
  describe_link(ring, "executable", "/proc/self/exe");
  describe_link(ring, "directory", "/proc/self/cwd");
  describe_host(ring);
  describe_environment(ring);
  for (Api api = API_NONE + 1; api < API_COUNT; api++) {
    const ApiInfo *info = &api_table[api];
    RING_ROW(ring, TABLE_APIS, value_int(api), value_text(info->name), value_text(info->symbol),
             value_text(call_kind_name(info->kind)));
  }
}
