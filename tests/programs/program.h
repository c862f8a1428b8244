// Shorthands for programs on the simulated driver. Those that call CUDA are macros, so that a call's line is
// the program's. A comment such as `// @upload` names a line for the tests.
#pragma once

#include <cuda.h>
#include <elf.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define US 1000L
#define MS 1000000L
#define MB ((size_t)1 << 20)
#define REPEAT(count) for (int i = 0; i < (count); i++)

static inline void expect(int result, int expected, const char *call, int line) {
  if (result == expected) return;
  fprintf(stderr, "line %d: %s gave %d, not %d\n", line, call, result, expected);
  _exit(99);
}

#define EXPECT(expected, call) expect((int)(call), expected, #call, __LINE__)
#define CHECK(call) EXPECT(0, call)

static const Elf64_Ehdr CUBIN = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB},
                                 .e_machine = EM_CUDA,
                                 .e_ehsize = sizeof CUBIN};

// A kernel's first parameter is how long it runs.
static struct {
  CUcontext context;
  CUmodule module;
  CUfunction spin;     // spin(long)
  CUfunction produce;  // produce(long, float *)
  CUfunction consume;  // consume(long, const float *)
} gpu __attribute__((unused));

static inline void load_kernels(void) {
  CHECK(cuModuleLoadData(&gpu.module, &CUBIN));
  CHECK(cuModuleGetFunction(&gpu.spin, gpu.module, "_Z4spinl"));
  CHECK(cuModuleGetFunction(&gpu.produce, gpu.module, "_Z7producelPf"));
  CHECK(cuModuleGetFunction(&gpu.consume, gpu.module, "_Z7consumelPKf"));
}

static inline void use_device(CUdevice device) {
  CHECK(cuInit(0));
  CHECK(cuDevicePrimaryCtxRetain(&gpu.context, device));
  CHECK(cuCtxSetCurrent(gpu.context));
  load_kernels();
}

#define LAUNCH(kernel, stream, ...) \
  CHECK(cuLaunchKernel(kernel, 132, 1, 1, 32, 1, 1, 0, stream, (void *[]){__VA_ARGS__}, NULL))
#define SPIN(stream, ns) LAUNCH(gpu.spin, stream, &(long){ns})
#define PRODUCE(stream, ns, address) LAUNCH(gpu.produce, stream, &(long){ns}, &(CUdeviceptr){address})
#define CONSUME(stream, ns, address) LAUNCH(gpu.consume, stream, &(long){ns}, &(CUdeviceptr){address})
#define SYNC() CHECK(cuCtxSynchronize())

static inline CUstream new_stream(unsigned flags) {
  CUstream stream;
  CHECK(cuStreamCreate(&stream, flags));
  return stream;
}

static inline CUevent new_event(void) {
  CUevent event;
  CHECK(cuEventCreate(&event, CU_EVENT_DEFAULT));
  return event;
}

static inline CUgraph captured_spins(CUstream stream, int count) {
  CUgraph graph;
  CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  REPEAT(count) SPIN(stream, US);
  CHECK(cuStreamEndCapture(stream, &graph));
  return graph;
}

static inline CUdeviceptr device_memory(size_t bytes) {
  CUdeviceptr address;
  CHECK(cuMemAlloc(&address, bytes));
  return address;
}

static inline void *pinned_memory(size_t bytes) {
  void *address;
  CHECK(cuMemAllocHost(&address, bytes));
  return address;
}

static inline pthread_t start_thread(void *(*run)(void *), void *argument) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, run, argument));
  return thread;
}

static inline void sleep_ns(long ns) {
  nanosleep(&(struct timespec){ns / (1000 * MS), ns % (1000 * MS)}, NULL);
}

static inline long thread_cpu_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1000 * MS + time.tv_nsec;
}

// Host work that neither sleeps nor reads a clock that a timer would.
static inline void compute_ns(long ns) {
  for (long end = thread_cpu_ns() + ns; thread_cpu_ns() < end;)
    for (volatile int i = 0; i < 1000; i++) continue;
}

// Tells the test how far the program has come, and waits for its answer.
static inline void checkpoint(const char *name) {
  puts(name);
  fflush(stdout);
  for (int c = 0; c != '\n' && c != EOF;) c = getchar();
}

typedef struct {
  const char *name;
  void (*run)(void);
} Scenario;

// The second argument on the command line, or "".
static const char *variant __attribute__((unused));

static inline bool is(const char *name) { return strcmp(variant, name) == 0; }

static inline int run_scenario(const Scenario *scenario, int argc, char **argv) {
  variant = argc > 2 ? argv[2] : "";
  while (scenario->name && (argc < 2 || strcmp(scenario->name, argv[1]) != 0)) scenario++;
  if (!scenario->name) return fprintf(stderr, "usage: %s SCENARIO [VARIANT]\n", argv[0]), 2;
  scenario->run();
  return 0;
}

#define SCENARIO(function) \
  { #function, function }
#define SCENARIOS(...) \
  int main(int argc, char **argv) { return run_scenario((Scenario[]){__VA_ARGS__, {0}}, argc, argv); }
