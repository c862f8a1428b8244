// Fault: a host node in the middle of a graph writes a log for 3 ms, and the next kernel waits.
// Fix: the node only wakes a writer thread.
#include <thread>
#include "common.h"

constexpr int LAUNCHES = 80, STOP = 0, JOB = 1;

static void write_log() { std::this_thread::sleep_for(std::chrono::milliseconds(3)); }
static void CUDART_CB write_in_node(void *) { write_log(); }
static void CUDART_CB wake_writer(void *jobs) { static_cast<Channel *>(jobs)->put(JOB); }

int main(int argc, char **argv) {
  bool slow = parse_slow(argc, argv);
  Channel jobs;
  std::thread writer([&] {
    while (jobs.take() != STOP) write_log();
  });
  cudaStream_t stream;
  CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  cudaGraph_t graph;
  cudaGraphExec_t exec;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  spin<<<GRID, BLOCK, 0, stream>>>(2 * MS);
  CHECK(cudaLaunchHostFunc(stream, slow ? write_in_node : wake_writer, &jobs));  // blame
  spin<<<GRID, BLOCK, 0, stream>>>(2 * MS);
  CHECK(cudaStreamEndCapture(stream, &graph));
  CHECK(cudaGraphInstantiate(&exec, graph, 0));

  double start = now();
  for (int i = 0; i < LAUNCHES; i++) CHECK(cudaGraphLaunch(exec, stream));
  FINISH();
  jobs.put(STOP);
  writer.join();
  printf("seconds=%.4f\n", now() - start);
}
