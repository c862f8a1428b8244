// Programs whose other threads, callbacks or signal handlers are active while they end.
#include <dlfcn.h>
#include <setjmp.h>
#include <signal.h>

#include "tests/programs/program.h"

static int *volatile state;

static void drop_state(void) { state = NULL; }

static void start_with_state(void) {
  static int count;
  state = &count;
  use_device(0);
}

static void work(int kernels) {
  REPEAT(kernels) SPIN(NULL, US);
  SYNC();
}

static void touch_state(void *unused) {
  (void)unused;
  ++*state;
}

static void callback_is_queued(void) {
  start_with_state();
  atexit(drop_state);
  SPIN(NULL, 2000 * MS);
  CHECK(cuLaunchHostFunc(NULL, touch_state, NULL));
}

static void *beat(void *unused) {
  sleep_ns(300 * MS);
  touch_state(unused);
  return NULL;
}

static void thread_outlives_its_state(void) {
  start_with_state();
  atexit(drop_state);
  start_thread(beat, NULL);
  SPIN(NULL, 600 * MS);
}

// Signal handlers are the program's own until its last exit handler has run.
static void *fault_while_the_trace_is_completed(void *unused) {
  struct sigaction action;
  do sigaction(SIGSEGV, NULL, &action);
  while (action.sa_handler == SIG_DFL);
  if (is("leave")) _exit(7);
  touch_state(unused);
  return NULL;
}

static void late_fault(void) {
  use_device(0);
  start_thread(fault_while_the_trace_is_completed, NULL);
  work(20000);
}

static void *watch(void *unused) {
  (void)unused;
  sleep_ns(100 * MS);
  if (strstr(variant, "_exit")) _exit(124);
  exit(124);
}

static void watchdog(void) {
  use_device(0);
  CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
  SPIN(stream, 1000 * MS);
  SPIN(NULL, 1500 * MS);
  start_thread(watch, NULL);
  if (strstr(variant, "sleeping")) {
    sleep_ns(250 * MS);
    _exit(0);
  }
  CHECK(cuStreamSynchronize(stream));
  EXPECT(9, write(STDOUT_FILENO, "finished\n", 9));
  _exit(0);
}

static void skip_handlers_behind_a_callback(void) {
  start_with_state();
  work(200);
  SPIN(NULL, 5000 * MS);
  CHECK(cuLaunchHostFunc(NULL, touch_state, NULL));
  _exit(0);
}

static pthread_t waiter;

static void *await_work(void *unused) {
  CHECK(cuCtxSetCurrent(gpu.context));
  SYNC();
  return unused;
}

static void join_and_launch(void) {
  pthread_join(waiter, NULL);
  SPIN(NULL, 100 * MS);
}

static void handler_joins_a_waiter(void) {
  use_device(0);
  atexit(join_and_launch);
  SPIN(NULL, 300 * MS);
  waiter = start_thread(await_work, NULL);
  sleep_ns(100 * MS);
}

static sigjmp_buf timeout;
static CUdeviceptr memory;

static void clean_up(void) {
  work(5);
  CHECK(cuMemFree(memory));
}

static void leave_call(int number) {
  (void)number;
  if (is("exit")) exit(0);  // NOLINT(bugprone-signal-handler): unsafe, and common
  siglongjmp(timeout, 1);
}

static void handler_leaves_a_sync(void) {
  use_device(0);
  memory = device_memory(MB);
  atexit(clean_up);
  signal(SIGALRM, leave_call);
  if (sigsetjmp(timeout, 1)) return;
  SPIN(NULL, 500 * MS);
  ualarm(100000, 0);
  SYNC();
}

static void jump_and_go_on(void) {
  handler_leaves_a_sync();
  work(10);
}

static void crash_after_failed_exec(void) {
  use_device(0);
  work(1);
  execl("/no/such/program", "program", NULL);
  work(1);
  sleep_ns(1000 * MS);
  raise(SIGKILL);
}

static void fail_late(void) {
  use_device(0);
  work(20000);
  sleep_ns(1000 * MS);
  SPIN(NULL, -1);
  cuCtxSynchronize();  // @late-failure
}

static void *say_that_the_end_is_late(void *unused) {
  sleep_ns(2500 * MS);
  dprintf(STDOUT_FILENO, "late\n");
  return unused;
}

// The work behind the faulting kernel never finishes.
static void end_after_a_fault(void) {
  if (is("one-of-two")) use_device(1);
  use_device(0);
  work(5);
  SPIN(NULL, 50 * MS);
  SPIN(NULL, -1);
  SPIN(NULL, 1000000 * MS);
  start_thread(say_that_the_end_is_late, NULL);
  if (is("_exit")) _exit(0);
  if (is("reset")) CHECK(cuDevicePrimaryCtxReset(0));
  if (is("profiler")) CHECK(((int (*)(void))dlsym(dlopen("libcupti.so.13", RTLD_NOW), "cuptiFinalize"))());
}

static void nothing(void *unused) { (void)unused; }

static void many_host_nodes(void) {
  use_device(0);
  static char arguments[100010];
  for (size_t i = 0; i < sizeof arguments; i++) {
    CUgraph graph;
    CUgraphNode node;
    CHECK(cuGraphCreate(&graph, 0));
    CHECK(cuGraphAddHostNode(&node, graph, NULL, 0, &(CUDA_HOST_NODE_PARAMS){nothing, &arguments[i]}));
    CHECK(cuGraphDestroy(graph));
  }
}

SCENARIOS(SCENARIO(skip_handlers_behind_a_callback), SCENARIO(handler_joins_a_waiter),
          SCENARIO(callback_is_queued), SCENARIO(thread_outlives_its_state), SCENARIO(late_fault),
          SCENARIO(watchdog), SCENARIO(jump_and_go_on), SCENARIO(crash_after_failed_exec),
          SCENARIO(fail_late), SCENARIO(many_host_nodes), SCENARIO(end_after_a_fault))
