// Streams, events, syncs and callbacks.
#include "tests/programs/program.h"

static void lifetimes(void) {
  use_device(0);
  REPEAT(4) {
    CUstream stream;
    CHECK(cuStreamCreateWithPriority(&stream, i % 2 ? CU_STREAM_NON_BLOCKING : CU_STREAM_DEFAULT, -i));
    SPIN(stream, MS);
    CHECK(cuStreamDestroy(stream));
  }
  SPIN(NULL, MS);
  SPIN(CU_STREAM_LEGACY, MS);
  SPIN(CU_STREAM_PER_THREAD, MS);
  SYNC();
}

static void events(void) {
  use_device(0);
  CUstream first = new_stream(CU_STREAM_NON_BLOCKING), second = new_stream(CU_STREAM_NON_BLOCKING);
  REPEAT(2) {
    CUevent event = new_event();
    SPIN(first, 20 * MS);
    CHECK(cuEventRecord(event, first));
    CHECK(cuStreamWaitEvent(second, event, 0));
    SPIN(second, 20 * MS);
    CHECK(cuEventSynchronize(event));
    CHECK(cuStreamSynchronize(second));
    CHECK(cuEventDestroy(event));
  }
}

static void polling(void) {
  use_device(0);
  CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
  int polls = 0;
  SPIN(stream, 100 * MS);
  while (cuStreamQuery(stream) == CUDA_ERROR_NOT_READY) polls++;
  printf("%d\n", polls);
}

static void sleeper(void *runs) {
  sleep_ns(10 * MS);
  ++*(int *)runs;
}

static CUstream callback_stream;

static void worker(CUstream stream, CUresult status, void *runs) {
  compute_ns(10 * MS);
  *(int *)runs += stream == callback_stream && status == CUDA_SUCCESS;
}

static void callbacks(void) {
  use_device(0);
  int runs = 0;
  callback_stream = new_stream(CU_STREAM_NON_BLOCKING);
  REPEAT(2) {
    SPIN(callback_stream, 5 * MS);
    CHECK(cuLaunchHostFunc(callback_stream, sleeper, &runs));       // @host-function
    CHECK(cuStreamAddCallback(callback_stream, worker, &runs, 0));  // @callback
  }
  SYNC();
  EXPECT(4, runs);
}

static void *launch_ten(void *unused) {
  CHECK(cuCtxSetCurrent(gpu.context));
  REPEAT(10) SPIN(CU_STREAM_PER_THREAD, US);
  CHECK(cuStreamSynchronize(CU_STREAM_PER_THREAD));
  return unused;
}

static void thread_churn(void) {
  use_device(0);
  for (int round = 0; round < 25; round++) {
    pthread_t threads[8];
    REPEAT(8) threads[i] = start_thread(launch_ten, NULL);
    REPEAT(8) pthread_join(threads[i], NULL);
  }
}

static void launch_at_thread_exit(void *unused) { launch_ten(unused); }

static void *leave_work_for_exit(void *key) {
  pthread_setspecific(*(pthread_key_t *)key, key);
  return launch_ten(NULL);
}

static void thread_exit(void) {
  use_device(0);
  pthread_key_t key;
  CHECK(pthread_key_create(&key, launch_at_thread_exit));
  REPEAT(3) pthread_join(start_thread(leave_work_for_exit, &key), NULL);
}

static void count_cleanup(int **cleanups) { ++**cleanups; }

// The cancellation is pending during the launches, which must not act on it halfway.
static void *launch_while_cancelled(void *counter) {
  __attribute__((cleanup(count_cleanup), unused)) int *cleanups = counter;
  CHECK(cuCtxSetCurrent(gpu.context));
  pthread_cancel(pthread_self());
  REPEAT(10) SPIN(NULL, US);
  pthread_testcancel();
  return NULL;
}

static void cancel(void) {
  use_device(0);
  int cleanups = 0;
  REPEAT(3) pthread_join(start_thread(launch_while_cancelled, &cleanups), NULL);
  SYNC();
  EXPECT(3, cleanups);
}

SCENARIOS(SCENARIO(lifetimes), SCENARIO(events), SCENARIO(polling), SCENARIO(callbacks),
          SCENARIO(thread_churn), SCENARIO(thread_exit), SCENARIO(cancel))
