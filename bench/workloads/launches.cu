// The worst case for a tracer: empty kernels back to back, from one thread, four threads and a graph.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <thread>
#include <vector>

__global__ void tick(int *p) {
  if (p && threadIdx.x == 999) *p = 1;
}

static double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// The first of eight rounds warms up.
template <class Round>
double median_us(int per_round, Round round) {
  std::vector<double> times;
  for (int i = 0; i < 8; i++) {
    double start = now();
    round();
    cudaDeviceSynchronize();
    if (i) times.push_back((now() - start) * 1e6 / per_round);
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

int main() {
  double begin = now();
  int *p;
  cudaMalloc(&p, 4);
  cudaStream_t streams[4];
  for (auto &stream : streams) cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  tick<<<1, 32, 0, streams[0]>>>(p);
  cudaDeviceSynchronize();
  double start_up = now() - begin;

  auto burst = [&](int stream, int count) {
    while (count--) tick<<<1, 32, 0, streams[stream]>>>(p);
  };
  double one_thread = median_us(10000, [&] { burst(0, 10000); });
  double four_threads = median_us(10000, [&] {
    std::vector<std::thread> threads;
    for (int i = 0; i < 4; i++) threads.emplace_back(burst, i, 2500);
    for (auto &thread : threads) thread.join();
  });

  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal);
  burst(0, 100);
  cudaStreamEndCapture(streams[0], &graph);
  cudaGraphInstantiate(&executable, graph);
  double replay = median_us(100, [&] {
    for (int i = 0; i < 100; i++) cudaGraphLaunch(executable, streams[0]);
  });

  if (cudaError_t error = cudaGetLastError()) return fprintf(stderr, "%s\n", cudaGetErrorString(error)), 1;
  printf("launch_us=%.3f\nfour_threads_us=%.3f\ngraph_us=%.2f\nstart_up_ms=%.1f\n", one_thread, four_threads,
         replay, start_up * 1e3);
}
