// Fault: each kernel is followed by a callback that works for 10 ms. Callbacks share one driver
// thread and block their stream, so four independent streams end up waiting for one another.
// Fix: the callback only passes the job to a worker thread.
#include <thread>
#include "common.h"

constexpr int STREAMS = 4, ROUNDS = 16, STOP = 0, JOB = 1;

static void encode_result() { host_work(0.010); }

static void CUDART_CB do_nothing(cudaStream_t, cudaError_t, void *) {}
static void CUDART_CB encode_in_callback(cudaStream_t, cudaError_t, void *) { encode_result(); }
static void CUDART_CB notify_worker(cudaStream_t, cudaError_t, void *jobs) {
  static_cast<Channel *>(jobs)->put(JOB);
}

int main(int argc, char **argv) {
  bool slow = parse_slow(argc, argv);
  cudaStream_t streams[STREAMS];
  Channel jobs[STREAMS];
  std::thread workers[STREAMS];
  for (int s = 0; s < STREAMS; s++) {
    workers[s] = std::thread([&jobs, s] {
      while (jobs[s].take() != STOP) encode_result();
    });
    CHECK(cudaStreamCreateWithFlags(&streams[s], cudaStreamNonBlocking));
    spin<<<GRID, BLOCK, 0, streams[s]>>>(100 * US);
    CHECK(cudaStreamAddCallback(streams[s], do_nothing, nullptr, 0));
  }
  FINISH();

  double start = now();
  for (int round = 0; round < ROUNDS; round++) {
    for (int s = 0; s < STREAMS; s++) {
      spin<<<GRID, BLOCK, 0, streams[s]>>>(20 * MS);
      if (slow)
        CHECK(cudaStreamAddCallback(streams[s], encode_in_callback, nullptr, 0));  // blame
      else
        CHECK(cudaStreamAddCallback(streams[s], notify_worker, &jobs[s], 0));
    }
  }
  for (cudaStream_t stream : streams) CHECK(cudaStreamSynchronize(stream));
  for (Channel &channel : jobs) channel.put(STOP);
  for (std::thread &worker : workers) worker.join();
  FINISH();
  printf("seconds=%.4f\n", now() - start);
}
