// Programs that a profiler's signals and timers are known to harm. Each computes between its steps, so that
// it is sampled meanwhile.
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>

#include "tests/programs/program.h"

static void spin(int turns) {
  for (volatile int i = 0; i < turns; i++) continue;  // @work
}

static void work(long ns) {
  for (long end = thread_cpu_ns() + ns; thread_cpu_ns() < end;) spin(5000);
}

static void join_context(void) {
  CHECK(cuCtxSetCurrent(gpu.context));
  SYNC();
}

static void expect_no_interruption(long result) { EXPECT(false, result < 0 && errno == EINTR); }

// None of these is restarted after a handler, whatever its flags.
static void *wait_in_every_way(void *blocks_signals) {
  static const struct timespec moment = {0, 5 * US}, no_time = {0};
  sigset_t all, none;
  sigfillset(&all);
  sigemptyset(&none);
  if (blocks_signals) pthread_sigmask(SIG_BLOCK, &all, NULL);
  int ends[2], events = epoll_create1(0), signals = signalfd(-1, &all, SFD_NONBLOCK);
  CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
  CHECK(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 1}, sizeof(struct timeval)));
  sem_t never;
  sem_init(&never, 0, 0);
  join_context();
  for (long round = 0, end = thread_cpu_ns() + 400 * MS; thread_cpu_ns() < end; round++) {
    spin(10000);
    struct pollfd input = {ends[0], POLLIN, 0};
    REPEAT(20) expect_no_interruption(ppoll(&input, 1, &no_time, &none));
    expect_no_interruption(ppoll(&input, 1, &moment, NULL));
    expect_no_interruption(nanosleep(&moment, NULL));
    EXPECT(EAGAIN, sigtimedwait(&all, NULL, &moment) < 0 ? errno : 0);
    EXPECT(EAGAIN,
           read(signals, &(struct signalfd_siginfo){0}, sizeof(struct signalfd_siginfo)) < 0 ? errno : 0);
    expect_no_interruption(sem_timedwait(&never, &no_time));
    if (round % 100) continue;
    expect_no_interruption(epoll_wait(events, &(struct epoll_event){0}, 1, 1));
    expect_no_interruption(read(ends[0], &(char){0}, 1));
  }
  return NULL;
}

// A signal that is pending cuts such a read short.
static void *read_long(void *unused) {
  static char bytes[16 * MB];
  int zeroes = open("/dev/zero", O_RDONLY);
  join_context();
  REPEAT(100) {
    work(MS);
    EXPECT(sizeof bytes, read(zeroes, bytes, sizeof bytes));
  }
  return unused;
}

static void waits(void) {
  use_device(0);
  pthread_t threads[] = {start_thread(wait_in_every_way, NULL), start_thread(wait_in_every_way, &gpu),
                         start_thread(read_long, NULL)};
  REPEAT(3) pthread_join(threads[i], NULL);
}

static atomic_int signals_seen;

static void count_signal(int number) { signals_seen += number != 0; }

static void takes_signals(void) {
  use_device(0);
  work(20 * MS);
  for (int number = 1; number < NSIG; number++) {
    if (number != SIGPROF && number != SIGVTALRM)
      signal(number, is("handles") ? count_signal : is("ignores") ? SIG_IGN : SIG_DFL);
  }
  work(200 * MS);
  CHECK(signals_seen);
}

static _Thread_local bool is_profiled;
static atomic_int strays;

static void on_profiler_tick(int number) {
  count_signal(number);
  strays += !is_profiled;
}

static void *sleep_for_ever(void *unused) {
  for (;;) pause();
  return unused;
}

// The kernel gives each tick to the thread that runs, unless that blocks the signal, as cuwhy's own do.
static void own_profiler(void) {
  is_profiled = true;
  signal(SIGPROF, on_profiler_tick);
  use_device(0);
  start_thread(sleep_for_ever, NULL);
  CHECK(setitimer(ITIMER_PROF, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL));
  while (signals_seen < 50) spin(5000);
  CHECK(setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL));
  EXPECT(true, strays < 12);
}

static void own_timer(void) {
  use_device(0);
  signal(SIGRTMIN, count_signal);
  timer_t timer;
  CHECK(timer_create(CLOCK_THREAD_CPUTIME_ID,
                     &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN}, &timer));
  REPEAT(20) {
    CHECK(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 10 * MS}, NULL));
    while (signals_seen == i) spin(5000);
  }
  EXPECT(20, signals_seen);
}

static atomic_bool is_done;

static void *work_until_done(void *unused) {
  join_context();
  while (!is_done) spin(5000);
  return unused;
}

// glibc has every thread change its ids, by the signal that the sampler shares.
static void changes_ids(void) {
  use_device(0);
  pthread_t other = start_thread(work_until_done, NULL);
  REPEAT(100) {
    work(MS);
    CHECK(setgid(getgid()));
  }
  is_done = true;
  pthread_join(other, NULL);
}

static void expect_success(pid_t child) {
  int status;
  EXPECT(child, waitpid(child, &status, 0));
  CHECK(status);
}

static void *fork_often(void *unused) {
  char *words[] = {"true", NULL};
  join_context();
  REPEAT(40) {
    work(3 * MS);
    pid_t child = fork();
    if (!child) work(i % 8 ? 0 : 10 * MS), exit(0);
    expect_success(child);
    if (!(child = fork())) execvp("true", words), _exit(1);
    expect_success(child);
    CHECK(posix_spawnp(&child, "true", NULL, NULL, words, environ));
    expect_success(child);
  }
  return unused;
}

static void forks(void) {
  use_device(0);
  pthread_t other = start_thread(fork_often, NULL);
  fork_often(NULL);
  pthread_join(other, NULL);
}

// A timer's signal that outlived the exec would kill the new program. Past the hooks, nothing delays the
// call.
static void execs(void) {
  int left = atoi(variant);
  char next[16];
  snprintf(next, sizeof next, "%d", left - 1);
  use_device(0);
  work(left ? 8 * MS + left * 100 * US : 100 * MS);
  if (left)
    CHECK(syscall(SYS_execve, "/proc/self/exe", (char *[]){"sampler_hazards", "execs", next, NULL}, environ));
}

static void *work_briefly(void *turn) {
  join_context();
  work((long)turn % 8 * MS);
  if ((long)turn % 2) pthread_exit(NULL);
  return NULL;
}

static int lines_of(const char *path) {
  int lines = 0;
  FILE *file = fopen(path, "re");
  for (int c; file && (c = fgetc(file)) != EOF;) lines += c == '\n';
  if (file) fclose(file);
  return lines;
}

// Prints how many mappings and lines about timers were added by all threads but the first few.
static void short_threads(void) {
  use_device(0);
  int maps = 0, timers = 0;
  for (long turn = 0; turn < 200; turn++) {
    if (turn == 20) maps = lines_of("/proc/self/maps"), timers = lines_of("/proc/self/timers");
    pthread_join(start_thread(work_briefly, (void *)turn), NULL);
  }
  printf("%d %d\n", lines_of("/proc/self/maps") - maps, lines_of("/proc/self/timers") - timers);
}

static void exit_while_working(void) {
  use_device(0);
  REPEAT(3) start_thread(work_until_done, NULL);
  work(30 * MS);
  exit(7);
}

// Has an unreadable page below it.
static char *guarded_memory(size_t bytes) {
  char *memory = mmap(NULL, MB + bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(mprotect(memory + MB, bytes, PROT_READ | PROT_WRITE));
  return memory + MB;
}

static void spin_briefly(void) { spin(1000000); }

// There is no room on it for a signal's frame.
static void tiny_coroutine(void) {
  char *stack = guarded_memory(4096);
  use_device(0);
  if (is("disabled")) CHECK(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL));
  for (long end = thread_cpu_ns() + 200 * MS; thread_cpu_ns() < end;) {
    ucontext_t outer, inner;
    getcontext(&inner);
    inner.uc_stack = (stack_t){.ss_sp = stack, .ss_size = 512};
    inner.uc_link = &outer;
    makecontext(&inner, spin_briefly, 0);
    swapcontext(&outer, &inner);
  }
}

// The program has since put that memory to another use, which is harmless while no signal comes.
static void stale_signal_stack(void) {
  static char memory[64 << 10];
  stack_t own = {.ss_sp = memory, .ss_size = sizeof memory}, seen = {0};
  if (is("before")) CHECK(sigaltstack(&own, NULL));
  use_device(0);
  work(30 * MS);
  if (is("past_hook")) {
    CHECK(syscall(SYS_sigaltstack, &own, NULL));
    work(100 * MS);
  } else {
    CHECK(sigaltstack(&own, &seen));
    EXPECT(is("before") ? 0 : SS_DISABLE, seen.ss_flags);
  }
  memset(memory, 7, sizeof memory);
  work(300 * MS);
  REPEAT((int)sizeof memory) EXPECT(7, memory[i]);
  CHECK(sigaltstack(NULL, &seen));
  EXPECT(true, seen.ss_sp == own.ss_sp);
}

static void signal_often(int number) {
  timer_t timer;
  CHECK(timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = number},
                     &timer));
  CHECK(timer_settime(timer, 0, &(struct itimerspec){{0, 103 * US}, {0, 103 * US}}, NULL));
}

static void handle_unblocked(int number, void (*handler)(int)) {
  CHECK(sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_NODEFER}, NULL));
}

// The kernel gives the process's signal to the main thread, unless that blocks it, or has another pending
// and no core.
static void process_signal(void) {
  is_profiled = true;
  use_device(0);
  start_thread(sleep_for_ever, NULL);
  handle_unblocked(SIGALRM, on_profiler_tick);
  for (long end = thread_cpu_ns() + 1000 * MS; thread_cpu_ns() < end;) {
    int seen = signals_seen;
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 50}, NULL));
    while (signals_seen == seen) spin(500);
  }
  EXPECT(0, strays > 2 ? strays : 0);
}

static jmp_buf restart;
static char *main_frame;

static bool is_off_main_stack(void) {
  return labs(main_frame - (char *)__builtin_frame_address(0)) > (long)MB;
}

static void jump_if_nested(int number) {
  if (!is_off_main_stack()) return;
  count_signal(number);
  _longjmp(restart, 1);
}

// The jump restores no mask, and setgid waits until every thread has taken glibc's signal.
static void *change_ids(void *unused) {
  CHECK(setgid(getgid()));
  return unused;
}

static void jumps_out(void) {
  main_frame = __builtin_frame_address(0);
  use_device(0);
  handle_unblocked(SIGALRM, jump_if_nested);
  signal_often(SIGALRM);
  _setjmp(restart);
  while (signals_seen < 3 && thread_cpu_ns() < 5000 * MS) spin(5000);
  signal(SIGALRM, SIG_IGN);
  printf("%d\n", signals_seen);
  pthread_join(start_thread(change_ids, NULL), NULL);
}

static void expect_main_stack(int number) { EXPECT(false, number && is_off_main_stack()); }

// As Boehm's collector does, which scans the stack from its handler up.
static void stopped_by_collector(void) {
  main_frame = __builtin_frame_address(0);
  use_device(0);
  handle_unblocked(SIGPWR, expect_main_stack);
  signal_often(SIGPWR);
  work(500 * MS);
}

static void count_fork(void) { signals_seen++; }

static void has_no_children(void) {
  struct rlimit cores;
  CHECK(getrlimit(RLIMIT_CORE, &cores));
  CHECK(setrlimit(RLIMIT_CORE, &(struct rlimit){cores.rlim_max, cores.rlim_max}));
  signal(SIGCHLD, count_signal);
  signal(SIGSYS, count_signal);
  pthread_atfork(count_fork, NULL, NULL);
  use_device(0);
  pthread_join(start_thread(work_briefly, (void *)6), NULL);
  work(100 * MS);
  CHECK(signals_seen);
  EXPECT(ECHILD, waitpid(-1, NULL, __WALL | WNOHANG) < 0 ? errno : 0);
  EXPECT(1, prctl(PR_GET_DUMPABLE));
}

// The lowest free number is the program's at every moment, and errno stays as it was.
static void descriptors(void) {
  use_device(0);
  int first = dup(0);
  close(first);
  for (long end = thread_cpu_ns() + 300 * MS; thread_cpu_ns() < end;) {
    EXPECT(first, dup(0));
    close(first);
    errno = EDOM;
    spin(5000);
    EXPECT(EDOM, errno);
  }
}

SCENARIOS(SCENARIO(waits), SCENARIO(takes_signals), SCENARIO(own_profiler), SCENARIO(own_timer),
          SCENARIO(changes_ids), SCENARIO(forks), SCENARIO(execs), SCENARIO(short_threads),
          SCENARIO(exit_while_working), SCENARIO(tiny_coroutine), SCENARIO(stale_signal_stack),
          SCENARIO(process_signal), SCENARIO(jumps_out), SCENARIO(stopped_by_collector),
          SCENARIO(has_no_children), SCENARIO(descriptors))
