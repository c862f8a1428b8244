// What programs do to their process that a tracer must survive, and must not show in.
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

#include "tests/programs/program.h"

enum { FILES = 64 };

static void launch(int count) {
  REPEAT(count) SPIN(NULL, US);  // @launch
  SYNC();
}

static void reap(pid_t child) {
  int status;
  EXPECT(child, waitpid(child, &status, 0));
  printf("child ended with %#x\n", status);
  fflush(stdout);
}

static void five(void) {
  use_device(0);
  launch(5);
}

static void become_five(void) {
  execl("/proc/self/exe", "process", "five", NULL);
  _exit(127);
}

static void fork_before(void) {
  pid_t child = fork();
  if (!child) return five();
  use_device(0);
  launch(10);
  reap(child);
}

static void fork_after(void) {
  use_device(0);
  launch(10);
  pid_t child = fork();
  if (!child) exit(cuCtxSynchronize());
  reap(child);
  if (!(child = fork())) become_five();
  reap(child);
  launch(10);
  EXPECT(-1, waitpid(-1, NULL, WNOHANG));
}

static void *launch_for_long(void *unused) {
  CHECK(cuCtxSetCurrent(gpu.context));
  REPEAT(2000) launch(1);
  return unused;
}

static void fork_while_launching(void) {
  use_device(0);
  pthread_t thread = start_thread(launch_for_long, NULL);
  REPEAT(20) {
    pid_t child = fork();
    if (!child) exit(0);
    reap(child);
  }
  pthread_join(thread, NULL);
}

static void exec_in_place(void) {
  use_device(0);
  launch(10);
  become_five();
}

static void failed_exec(void) {
  five();
  EXPECT(-1, execl("/absent", "absent", NULL));
  EXPECT(ENOENT, errno);
  launch(5);
}

static void daemonize(void) {
  if (fork()) return;
  setsid();
  REPEAT(3) close(i);
  five();
}

static void print_descriptors(void) {
  for (int descriptor = 0; descriptor < FILES; descriptor++)
    if (fcntl(descriptor, F_GETFD) >= 0) printf("descriptor %d\n", descriptor);
}

// Closes everything that it does not know, in mid-run, and puts its own files in their place.
static void descriptors(void) {
  use_device(0);
  launch(20);
  print_descriptors();
  for (int descriptor = 3; descriptor < 4096; descriptor++) close(descriptor);
  FILE *files[FILES];
  REPEAT(FILES) {
    EXPECT(3 + i, fileno(files[i] = tmpfile()));
    EXPECT(4, pwrite(3 + i, "mine", 4, 0));
  }
  REPEAT(2) {
    pthread_join(start_thread(launch_for_long, NULL), NULL);
    sleep_ns(300 * MS);
  }
  REPEAT(FILES) {
    char text[8] = "";
    EXPECT(4, read(fileno(files[i]), text, sizeof text));
    CHECK(strcmp(text, "mine"));
  }
}

static void surroundings(void) {
  CHECK(clearenv());
  CHECK(chdir("/"));
  five();
  CHECK(chdir("/proc"));
  launch(5);
}

static void keeps_errno(void) {
  errno = EDOM;
  five();
  EXPECT(EDOM, errno);
}

// The signal kills the process if any thread has it unblocked.
static void blocked_signal(void) {
  sigset_t signals, before;
  sigemptyset(&signals);
  sigaddset(&signals, SIGUSR1);
  five();
  pthread_sigmask(SIG_BLOCK, &signals, &before);
  for (int number = 1; number < NSIG; number++) {
    struct sigaction action = {0};
    sigaction(number, NULL, &action);
    printf("signal %d: blocked %d, default %d\n", number, sigismember(&before, number),
           action.sa_handler == SIG_DFL);
  }
  kill(getpid(), SIGUSR1);
  sleep_ns(50 * MS);
  EXPECT(SIGUSR1, sigwaitinfo(&signals, NULL));
}

static void launch_at_exit(void) { launch(5); }
static void call_after_driver_ended(void) { printf("late call gave %d\n", cuCtxSynchronize()); }

static void exit_handlers(void) {
  atexit(call_after_driver_ended);
  use_device(0);
  atexit(launch_at_exit);
  launch(5);
}

static void *launch_until_refused(void *unused) {
  cuCtxSetCurrent(gpu.context);  // the driver may have shut down already
  while (!cuLaunchKernel(gpu.spin, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&(long){US}}, NULL)) continue;
  return unused;
}

static void exit_while_launching(void) {
  five();
  REPEAT(2) pthread_detach(start_thread(launch_until_refused, NULL));
  sleep_ns(10 * MS);
}

static void reset(void) {
  REPEAT(3) {
    use_device(0);
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    CUdeviceptr data = device_memory(MB);
    for (int j = 0; j < 10; j++) PRODUCE(stream, MS, data);
    launch(10);
    CHECK(cuDevicePrimaryCtxReset(0));
  }
}

static void sticky_error(void) {
  five();
  SPIN(NULL, -1);
  EXPECT(CUDA_ERROR_ILLEGAL_ADDRESS, cuCtxSynchronize());  // @first-error
  sleep_ns(300 * MS);
  EXPECT(CUDA_ERROR_ILLEGAL_ADDRESS, cuStreamSynchronize(NULL));
  CHECK(cuDevicePrimaryCtxReset(0));
  five();
}

static void no_device(void) { EXPECT(CUDA_ERROR_NO_DEVICE, cuInit(0)); }

SCENARIOS(SCENARIO(five), SCENARIO(fork_before), SCENARIO(fork_after), SCENARIO(fork_while_launching),
          SCENARIO(exec_in_place), SCENARIO(failed_exec), SCENARIO(daemonize), SCENARIO(descriptors),
          SCENARIO(surroundings), SCENARIO(keeps_errno), SCENARIO(blocked_signal), SCENARIO(exit_handlers),
          SCENARIO(exit_while_launching), SCENARIO(reset), SCENARIO(sticky_error), SCENARIO(no_device))
