#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "tests/host/programs/scenario.h"

enum { NAP_US = 2000, NS_PER_SECOND = 1000000000 };

__attribute__((noinline)) static struct timespec read_clock(clockid_t clock) {
  struct timespec time;
  CHECK(clock_gettime(clock, &time) == 0);
  return time;
}

static struct timespec soon(void) {
  struct timespec time = read_clock(CLOCK_REALTIME);
  long ns = time.tv_nsec + NAP_US * 1000L;
  return (struct timespec){time.tv_sec + ns / NS_PER_SECOND, ns % NS_PER_SECOND};
}

static void polling_then_timer(void) {
  read_clock(CLOCK_MONOTONIC);
  probe_work();
  for (volatile int i = 0; i < 1000; i++) read_clock(CLOCK_MONOTONIC);
  struct timeval start;
  gettimeofday(&start, NULL);
  probe_work();
}

static void polling(void) {
  probe_work();
  for (volatile int i = 0; i < 1000; i++) read_clock(CLOCK_MONOTONIC);
}

static void unrecorded(void) {
  probe_work();
  read_clock(CLOCK_THREAD_CPUTIME_ID);
  read_clock(CLOCK_PROCESS_CPUTIME_ID);
  probe_set_window(0);
  read_clock(CLOCK_MONOTONIC);
  usleep(NAP_US);
}

static void timer_then_sleep(void) {
  probe_work();
  read_clock(CLOCK_MONOTONIC);
  nanosleep(&(struct timespec){.tv_nsec = NAP_US * 1000L}, NULL);
}

static void timed_waits(void) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
  sem_t semaphore;
  sem_init(&semaphore, 0, 0);
  pthread_mutex_lock(&mutex);
  probe_work();
  for (int i = 0; i < 10; i++) {
    struct timespec deadline = soon();
    CHECK(sem_timedwait(&semaphore, &deadline) == -1 && errno == ETIMEDOUT);
    deadline = soon();
    CHECK(pthread_cond_timedwait(&condition, &mutex, &deadline) == ETIMEDOUT);
    read_clock(CLOCK_REALTIME);
  }
}

static void *feed(void *descriptor) {
  usleep(50 * NAP_US);
  CHECK(write(*(int *)descriptor, "a\nb\n", 4) == 4);
  return NULL;
}

static void read_lines(int ends[2]) {
  pthread_t feeder;
  char line[8];
  FILE *stream = fdopen(ends[0], "r");
  CHECK(stream && pthread_create(&feeder, NULL, feed, &ends[1]) == 0);
  CHECK(fgets(line, sizeof line, stream) && fgets(line, sizeof line, stream) && line[0] == 'b');
  pthread_detach(feeder);
  fclose(stream);
}

static void kinds(void) {
  int sockets[2];
  int pipe_ends[2];
  char byte;
  CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0 && pipe(pipe_ends) == 0);
  setsockopt(sockets[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_usec = NAP_US},
             sizeof(struct timeval));
  probe_work();
  usleep(NAP_US);
  CHECK(poll(&(struct pollfd){.fd = sockets[0], .events = POLLIN}, 1, 2) == 0);
  CHECK(read(sockets[0], &byte, 1) == -1 && errno == EAGAIN);
  struct timespec length = {.tv_nsec = NAP_US * 1000L};
  CHECK(syscall(SYS_futex, &(int){0}, FUTEX_WAIT_PRIVATE, 0, &length) == -1 && errno == ETIMEDOUT);
  CHECK(syscall(SYS_getpid) == getpid() && syscall(SYS_close, -1) == -1 && errno == EBADF);
  read_lines(pipe_ends);
}

static void mark_cleanup(void *unused) {
  (void)unused;
  usleep(NAP_US);
}

static void *wait_for_cancel(void *ready) {
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
  probe_work();
  pthread_cleanup_push(mark_cleanup, NULL);
  pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
  sem_post(ready);
  sleep(60);
  pthread_cleanup_pop(0);
  return NULL;
}

static void cancelled(void) {
  sem_t ready;
  pthread_t thread;
  void *result = NULL;
  sem_init(&ready, 0, 0);
  CHECK(pthread_create(&thread, NULL, wait_for_cancel, &ready) == 0);
  sem_wait(&ready);
  CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
}

static void before_constructors(void) {
  read_clock(CLOCK_MONOTONIC);
  CHECK(syscall(SYS_close, -1) == -1 && errno == EBADF);
  CHECK(usleep(1) == 0);
}
#ifndef __SANITIZE_ADDRESS__
__attribute__((section(".preinit_array"), used)) static void (*const run_early)(void) = before_constructors;
#endif

SCENARIOS(SCENARIO(polling_then_timer), SCENARIO(polling), SCENARIO(unrecorded), SCENARIO(timer_then_sleep),
          SCENARIO(timed_waits), SCENARIO(kinds), SCENARIO(cancelled), SCENARIO(before_constructors))
