// The program cannot tell that a store is open in it.
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "store/system.h"
#include "tests/unit/support/recording.h"

enum { DESCRIPTORS = 128, CLOSE_RANGE_CALL = 436 };

static int open_descriptors(void) {
  int count = 0;
  for (int descriptor = 0; descriptor < DESCRIPTORS; descriptor++) count += fcntl(descriptor, F_GETFD) >= 0;
  return count;
}

static void no_descriptor_appears_and_none_is_kept_open(void **state) {
  int ends[2];
  assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
  int before = open_descriptors();
  Store *store = recording_open(*state, 0);
  put_launches(ring_acquire(store), 1, 10);
  recording_await_calls(*state, 10);
  assert_int_equal(open_descriptors(), before);
  close(ends[1]);
  assert_int_equal(read(ends[0], &(char){0}, 1), 0);
  close(ends[0]);
  store_close(store);
}

static void signals_stay_the_programs(void **state) {
  Store *store = recording_open(*state, 0);
  sigset_t user;
  sigset_t before;
  sigemptyset(&user);
  sigaddset(&user, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &user, &before);
  assert_false(sigismember(&before, SIGUSR1));
  kill(getpid(), SIGUSR1);  // would end the process if a thread of the store took it
  store_close(store);
  assert_int_equal(sigwaitinfo(&user, NULL), SIGUSR1);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void *record_with_a_cancellation_pending(void *recording) {
  pthread_cancel(pthread_self());
  errno = EDOM;
  Store *store = recording_open(recording, 0);
  put_launches(ring_acquire(store), 1, 100000);
  store_before_fork(store);
  store_after_fork_in_parent(store);
  store_close(store);
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
  return errno == EDOM ? recording : NULL;
}

static void errno_is_kept_and_nothing_is_a_cancellation_point(void **state) {
  pthread_t thread;
  void *result = NULL;
  pthread_create(&thread, NULL, record_with_a_cancellation_pending, *state);
  pthread_join(thread, &result);
  assert_ptr_equal(result, *state);
}

static int record_in_a_forked_child(const Recording *recording, Store *parents, Ring *parents_ring) {
  store_after_fork_in_child(parents);
  put_launches(parents_ring, 1, 10);
  ring_in_flight(parents_ring, IN_FLIGHT_CALL)->start_ns = 1;
  ring_release(parents_ring);
  store_close(parents);
  Store *store = store_open(&(StoreOptions){.directory = recording->root, .stem = "child"});
  put_launches(ring_acquire(store), 1, 10);
  store_close(store);
  return !store || ring_acquire(parents);
}

static void a_child_forked_while_the_writer_works_starts_afresh(void **state) {
  enum { FORKS = 5, EACH = 20000 };
  Store *store = recording_open(*state, 0);
  Ring *ring = ring_acquire(store);
  for (uint64_t i = 0; i < FORKS; i++) {
    put_launches(ring, i * EACH + 1, (i + 1) * EACH);
    fflush(NULL);
    store_before_fork(store);
    pid_t child = fork();
    if (!child) _exit(record_in_a_forked_child(*state, store, ring));
    store_after_fork_in_parent(store);
    assert_int_equal(await_status(child), 0);
  }
  assert_int_equal(ring_in_flight(ring, IN_FLIGHT_CALL)->start_ns, 0);
  store_close(store);
  assert_launches_intact(recording_trace(*state));
  assert_int_equal(sql_number(recording_trace(*state), "SELECT count(*) FROM call_log"), FORKS * EACH);
}

static Store *closed_at_exit;

static void close_and_say_so(void) {
  store_close(closed_at_exit);
  _exit(fputs("exit handler\n", stderr) < 0);
}

static int end_the_main_thread(const Recording *recording) {
  closed_at_exit = recording_open(recording, 0);
  atexit(close_and_say_so);
  pthread_exit(NULL);
}

static void the_process_ends_with_its_last_thread(void **state) {
#ifdef __SANITIZE_THREAD__
  skip();  // the sanitizer's own thread would live on
#endif
  recording_catch_warnings(*state);
  assert_int_equal(await_status(recording_spawn(*state, end_the_main_thread)), 0);
  recording_expect_warning(*state, "exit handler");
  assert_int_equal(recording_state(recording_trace(*state)), RECORDING_COMPLETE);
}

static bool forbid(unsigned call) {
  struct sock_filter filter[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, filter}) == 0;
}

enum { CANNOT_FILTER = 77 };
static bool may_unshare;

// While the writer is held, as for a fork, the program puts one file of its own under every number.
static int reuse_descriptors_on_an_old_kernel(const Recording *recording) {
  if (!forbid(CLOSE_RANGE_CALL) || !forbid(SYS_flock) || !(may_unshare || forbid(SYS_unshare)))
    return CANNOT_FILTER;
  int own = open(recording->copy, O_RDWR | O_CREAT, 0600);
  Store *store = recording_open(recording, 0);
  Ring *ring = ring_acquire(store);
  put_launches(ring, 1, 30000);
  store_before_fork(store);
  for (int descriptor = own + 1; descriptor < DESCRIPTORS; descriptor++) dup2(own, descriptor);
  store_after_fork_in_parent(store);
  put_launches(ring, 30001, 60000);
  store_close(store);
  struct stat status;
  return fstat(own, &status) || status.st_size || open_descriptors() != DESCRIPTORS;
}

static void old_kernels_do_as_well(void **state) {
  for (int i = 0; i < 2; i++, may_unshare = true) {
    recording_clear(*state);
    int status = await_status(recording_spawn(*state, reuse_descriptors_on_an_old_kernel));
    if (status == CANNOT_FILTER) skip();
    assert_int_equal(status, 0);
    assert_launches_intact(recording_trace(*state));
    assert_int_equal(sql_number(recording_trace(*state), "SELECT count(*) FROM call_log"), 60000);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      RECORDING_TEST(the_process_ends_with_its_last_thread),
      RECORDING_TEST(no_descriptor_appears_and_none_is_kept_open),
      RECORDING_TEST(signals_stay_the_programs),
      RECORDING_TEST(errno_is_kept_and_nothing_is_a_cancellation_point),
      RECORDING_TEST(a_child_forked_while_the_writer_works_starts_afresh),
      RECORDING_TEST(old_kernels_do_as_well),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
