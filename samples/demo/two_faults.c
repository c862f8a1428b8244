// What `make demo` profiles on a GPU. It uses the driver alone, so it needs no nvcc, and has two faults:
// slow callbacks that make four streams wait for each other, and a pinned buffer allocated for every step.
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { STREAMS = 4, ROUNDS = 12, STEPS = 60, MS = 1000000, BUFFER_BYTES = 32 << 20 };

// spin(ns) keeps one thread of the GPU busy for that long.
static const char spin_ptx[] =
    ".version 6.0\n.target sm_50\n.address_size 64\n"
    ".visible .entry spin(.param .u64 ns) {\n"
    "  .reg .u64 now, end;\n  .reg .pred early;\n"
    "  ld.param.u64 end, [ns];\n  mov.u64 now, %globaltimer;\n  add.u64 end, end, now;\n"
    "again:\n  mov.u64 now, %globaltimer;\n  setp.lt.u64 early, now, end;\n  @early bra again;\n  ret;\n}\n";

#define CHECK(call) check(call, #call)

static void check(CUresult result, const char *call) {
  if (result == CUDA_SUCCESS) return;
  fprintf(stderr, "%s failed with error %d\n", call, result);
  exit(EXIT_FAILURE);
}

static void spin(CUfunction kernel, long ns, CUstream stream) {
  CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&ns}, NULL));
}

static void CUDA_CB save_result(void *unused) {
  (void)unused;
  nanosleep(&(struct timespec){.tv_nsec = 10 * MS}, NULL);
}

static void compute_and_save(CUfunction kernel, const CUstream *streams) {
  for (int round = 0; round < ROUNDS; round++) {
    for (int i = 0; i < STREAMS; i++) {
      spin(kernel, 15 * MS, streams[i]);
      CHECK(cuLaunchHostFunc(streams[i], save_result, NULL));
    }
  }
  CHECK(cuCtxSynchronize());
}

static void step_with_new_buffer(CUfunction kernel, CUstream stream) {
  void *buffer = NULL;
  CHECK(cuMemAllocHost(&buffer, BUFFER_BYTES));
  spin(kernel, MS, stream);
  CHECK(cuMemFreeHost(buffer));
}

int main(void) {
  CUcontext context = NULL;
  CUmodule module = NULL;
  CUfunction kernel = NULL;
  CUstream streams[STREAMS] = {0};
  CHECK(cuInit(0));
  CHECK(cuDevicePrimaryCtxRetain(&context, 0));
  CHECK(cuCtxSetCurrent(context));
  CHECK(cuModuleLoadData(&module, spin_ptx));
  CHECK(cuModuleGetFunction(&kernel, module, "spin"));
  for (int i = 0; i < STREAMS; i++) CHECK(cuStreamCreate(&streams[i], CU_STREAM_NON_BLOCKING));

  compute_and_save(kernel, streams);
  for (int step = 0; step < STEPS; step++) step_with_new_buffer(kernel, streams[0]);
  CHECK(cuCtxSynchronize());
}
