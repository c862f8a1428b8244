// Captures kernel, copy, host function, kernel in global mode and replays it 1,000 times.
// Another thread launches 500 kernels while the capture is open and 1,500 afterwards.
#include <pthread.h>
#include <unistd.h>
#include <cstdio>
#include <thread>
__global__ void marker(int *n) { atomicAdd(n, 1); }
struct Tally {
  int *seen, calls, in_order;
};
static void CUDART_CB on_host(void *p) {
  Tally *t = static_cast<Tally *>(p);
  t->in_order += *t->seen == 2 * t->calls++ + 1;
}
int main() {
  int *d = nullptr, n[2] = {-1, -1};
  Tally tally = {};
  cudaStream_t s, side;
  if (cudaMalloc(&d, sizeof n) || cudaMallocHost(&tally.seen, sizeof(int))) return 2;
  cudaStreamCreateWithFlags(&s, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking);
  cudaMemset(d, 0, sizeof n);
  marker<<<1, 1>>>(d + 1);  // one warm-up
  cudaDeviceSynchronize();
  pthread_barrier_t step;
  pthread_barrier_init(&step, nullptr, 2);
  std::thread other([&] {
    cudaSetDevice(0);
    for (int i = 0; i < 2; i++) pthread_barrier_wait(&step);  // ready; capture open
    for (int i = 0; i < 500; i++) {
      marker<<<1, 1, 0, side>>>(d + 1);
      if (i % 50 == 0) usleep(110000);
    }
    for (int i = 0; i < 2; i++) pthread_barrier_wait(&step);  // launched; replays begin
    for (int i = 0; i < 1500; i++) marker<<<1, 1, 0, side>>>(d + 1);
  });
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t exec = nullptr;
  pthread_barrier_wait(&step);
  cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal);
  pthread_barrier_wait(&step);
  marker<<<1, 1, 0, s>>>(d);
  cudaMemcpyAsync(tally.seen, d, sizeof(int), cudaMemcpyDeviceToHost, s);
  cudaLaunchHostFunc(s, on_host, &tally);
  marker<<<1, 1, 0, s>>>(d);
  pthread_barrier_wait(&step);
  printf("capture: %s\n", cudaGetErrorName(cudaStreamEndCapture(s, &graph)));
  cudaGraphInstantiate(&exec, graph);
  pthread_barrier_wait(&step);
  for (int i = 0; i < 1000; i++) cudaGraphLaunch(exec, s);
  other.join();
  cudaDeviceSynchronize();
  cudaMemcpy(n, d, sizeof n, cudaMemcpyDeviceToHost);
  printf("graph %d, other %d, host %d (%d in order), %s\n", n[0], n[1], tally.calls, tally.in_order,
         cudaGetErrorName(cudaGetLastError()));
}
