// Loops whose GPU idles for a cause on the host. The variant `fixed` removes the cause.
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "tests/programs/program.h"

static void decode(long ns) {
  for (long end = thread_cpu_ns() + ns; thread_cpu_ns() < end;)
    for (volatile int i = 0; i < 20000; i++) continue;  // @slow
}

static void slow_function(void) {
  use_device(0);
  REPEAT(100) {
    if (!is("fixed")) decode(5 * MS);  // @slow-call
    SPIN(NULL, 2 * MS);                // @slow-launch
    SYNC();
  }
}

static void keep_to_one_core(void) {
  cpu_set_t core;
  CPU_ZERO(&core);
  CPU_SET(sched_getcpu(), &core);
  CHECK(sched_setaffinity(0, sizeof core, &core));
}

static pid_t start_rival(void) {
  pid_t parent = getpid();
  pid_t rival = fork();
  if (rival) return rival;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  while (getppid() == parent) compute_ns(MS);
  _exit(0);
}

static long waited_for_core_ns(void) {
  char text[128] = "";
  FILE *file = fopen("/proc/thread-self/schedstat", "re");
  if (!file) return 0;
  const char *second = fgets(text, sizeof text, file) ? strchr(text, ' ') : NULL;
  fclose(file);
  return second ? strtol(second, NULL, 10) : 0;
}

// The host stays four kernels ahead, and needs half of a kernel's time for each, so the GPU never idles until
// other processes take the core. With the variant `starved`, cuwhy's threads lose theirs too. It prints how
// long the kernel says that the loop waited.
static void busy_machine(void) {
  enum { AHEAD = 4, RIVALS = 3, NICENESS = 3 };
  if (!is("starved")) use_device(0);
  if (!is("fixed")) keep_to_one_core();
  pid_t rivals[RIVALS] = {0};
  REPEAT(is("fixed") ? 0 : RIVALS) rivals[i] = start_rival();
  CHECK(setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + NICENESS));
  if (is("starved")) use_device(0);

  CUevent done[AHEAD];
  REPEAT(AHEAD) done[i] = new_event();
  long before_ns = waited_for_core_ns();
  REPEAT(300) {
    if (i >= AHEAD) CHECK(cuEventSynchronize(done[i % AHEAD]));
    decode(MS / 2);  // @busy-work
    SPIN(NULL, MS);  // @busy-launch
    CHECK(cuEventRecord(done[i % AHEAD], NULL));
  }
  SYNC();
  printf("%ld\n", waited_for_core_ns() - before_ns);
  REPEAT(RIVALS) if (rivals[i] && kill(rivals[i], SIGKILL) == 0) waitpid(rivals[i], NULL, 0);
}

SCENARIOS(SCENARIO(slow_function), SCENARIO(busy_machine))
