// A job that goes through phases by the clock. Each argument is one: KIND:SECONDS[:STALL_MS], where the kind
// is train, evaluate or idle.
#include "tests/programs/program.h"

static CUstream stream;
static CUdeviceptr data;
static CUfunction evaluation;

static long now_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000 * MS + time.tv_nsec;
}

// The GPU's work takes 10 ms.
static void train(long stall_ms) {
  if (stall_ms) sleep_ns(stall_ms * MS);  // @stall
  PRODUCE(stream, MS, data);
  REPEAT(20) SPIN(stream, 400 * US);
  CONSUME(stream, MS, data);
  CHECK(cuStreamSynchronize(stream));
}

// It shares no kernel and no sync with training.
static void evaluate(void) {
  REPEAT(60) LAUNCH(evaluation, stream, &(long){100 * US});
  SYNC();
}

int main(int argc, char **argv) {
  use_device(0);
  stream = new_stream(CU_STREAM_NON_BLOCKING);
  data = device_memory(MB);
  CHECK(cuModuleGetFunction(&evaluation, gpu.module, "_Z8evaluatel"));
  for (int phase = 1; phase < argc; phase++) {
    char *rest = strchr(argv[phase], ':');
    long end_ns = now_ns() + strtol(rest + 1, &rest, 10) * 1000 * MS;
    long stall_ms = *rest ? strtol(rest + 1, NULL, 10) : 0;
    if (*argv[phase] == 'i') sleep_ns(end_ns - now_ns());
    while (*argv[phase] == 't' && now_ns() < end_ns) train(stall_ms);
    while (*argv[phase] == 'e' && now_ns() < end_ns) evaluate();
  }
  return 0;
}
