// Scenarios that a test steers or interrupts. Usage: stages SCENARIO [DETAIL]
#include <cuda_profiler_api.h>
#include <signal.h>
#include <unistd.h>

#include <future>
#include <string>

#include "../../targets/target.h"

constexpr long long CYCLES_PER_SECOND = 2000000000;  // roughly

__global__ void spin(long long cycles) {
  for (long long start = clock64(); clock64() - start < cycles;) {
  }
}

static void say(const char *checkpoint) {
  puts(checkpoint);
  fflush(stdout);
}

static void await_line() {
  for (int letter = 0; letter != '\n' && letter != EOF;) letter = getchar();
}

static void crash(int *counter, const std::string &how) {
  launch_markers(counter, 100);
  CHECK(cudaDeviceSynchronize());
  usleep(1000000);
  spin<<<1, 1>>>(CYCLES_PER_SECOND);  // @in-flight
  if (how == "abort") abort();
  raise(how == "segfault" ? SIGSEGV : SIGKILL);
}

static void bad_address() {
  marker<<<1, 1>>>(reinterpret_cast<int *>(8));  // @bad-launch
  exit(cudaDeviceSynchronize() != cudaSuccess);  // @first-error
}

static void long_kernel() {
  spin<<<1, 1>>>(20 * CYCLES_PER_SECOND);  // @endless
  say("launched");
  CHECK(cudaDeviceSynchronize());  // @endless-sync
}

static void serve(int *counter) {
  launch_markers(counter, 100);
  CHECK(cudaDeviceSynchronize());
  say("serving");
  pause();
}

static cudaGraphExec_t new_graph(int *counter, cudaStream_t stream) {
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  launch_markers(counter, 3, stream);
  CHECK(cudaStreamEndCapture(stream, &graph));
  CHECK(cudaGraphInstantiate(&executable, graph));
  CHECK(cudaGraphDestroy(graph));
  return executable;
}

// Each of five phases launches a kernel whose grid is its number, and a graph that was made before them all.
static void phases(int *counter, bool steered) {
  cudaStream_t stream = new_stream();
  cudaGraphExec_t executable = new_graph(counter, stream);
  for (int phase = 1; phase <= 5; phase++) {
    if (phase % 2 == 0) CHECK(cudaProfilerStart());
    spin<<<phase, 1, 0, stream>>>(1000);
    CHECK(cudaGraphLaunch(executable, stream));
    CHECK(cudaStreamSynchronize(stream));
    if (phase % 2 == 0) CHECK(cudaProfilerStop());
    if (!steered) continue;
    say("phase");
    await_line();
  }
}

// Kernels alone at first, and then graph after graph.
static void launch_much(int *counter) {
  cudaStream_t stream = new_stream();
  launch_markers(counter, 40000, stream);
  for (int graphs = 0; graphs < 100; graphs++) {
    cudaGraphExec_t executable = new_graph(counter, stream);
    for (int i = 0; i < 200; i++) {
      CHECK(cudaGraphLaunch(executable, stream));
      launch_markers(counter, 1, stream);
    }
    CHECK(cudaGraphExecDestroy(executable));
  }
}

static void flicker(int *counter) {
  auto one = std::async(std::launch::async, launch_much, counter);
  auto other = std::async(std::launch::async, launch_much, counter);
  for (bool on = true; one.wait_for(std::chrono::milliseconds(2)) != std::future_status::ready; on = !on)
    CHECK(on ? cudaProfilerStart() : cudaProfilerStop());
  other.wait();
  print_counter("kernels", counter);
}

int main(int argc, char **argv) {
  const std::string scenario = argc > 1 ? argv[1] : "", detail = argc > 2 ? argv[2] : "";
  int *counter = new_counter();
  if (scenario == "crash") crash(counter, detail);
  if (scenario == "bad_address") bad_address();
  if (scenario == "long_kernel") long_kernel();
  if (scenario == "flicker") flicker(counter);
  if (scenario == "serve") serve(counter);
  if (scenario == "phases") phases(counter, detail == "steered");
}
