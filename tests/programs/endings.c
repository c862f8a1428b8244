// Programs that crash, hang or wait for a signal.
#include <signal.h>
#include <sys/resource.h>

#include "tests/programs/program.h"

static void hundred_kernels(void) {
  use_device(0);
  REPEAT(100) SPIN(NULL, US);  // @launch
  SYNC();
}

static void die(void) {
  setrlimit(RLIMIT_CORE, &(struct rlimit){0});
  if (is("_exit")) _exit(7);
  if (is("abort")) abort();
  raise(is("segfault") ? SIGSEGV : SIGKILL);
}

static void crash(void) {
  hundred_kernels();
  die();
}

static void crash_when_told(void) {
  hundred_kernels();
  checkpoint("launched");
  SPIN(NULL, 1000000 * MS);  // @in-flight
  die();
}

static void never_returns(void *unused) {
  (void)unused;
  checkpoint("stuck");
}

static void stuck_callback(void) {
  hundred_kernels();
  CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
  CHECK(cuLaunchHostFunc(stream, never_returns, NULL));  // @stuck-callback
  CHECK(cuStreamSynchronize(stream));                    // @stuck-sync
}

static volatile sig_atomic_t signals_seen;

static void count_signal(int number) { signals_seen += number != 0; }

static void server(void) {
  if (is("handles")) {
    signal(SIGINT, count_signal);
    signal(SIGTERM, count_signal);
  }
  hundred_kernels();
  puts("serving");
  fflush(stdout);
  while (!signals_seen) sleep_ns(MS);
  sleep_ns(200 * MS);
  printf("signals: %d\n", signals_seen);
}

// The worker outlives the process that started it.
static void orphan(void) {
  int started[2];
  CHECK(pipe(started));
  if (fork()) exit(read(started[0], &(char){0}, 1) != 1);
  hundred_kernels();
  EXPECT(1, write(started[1], "", 1));
  sleep_ns(300 * MS);
  hundred_kernels();
}

SCENARIOS(SCENARIO(crash), SCENARIO(crash_when_told), SCENARIO(stuck_callback), SCENARIO(server),
          SCENARIO(orphan))
