# Builds a C++ library and counts its destructors across a throw, pthread_exit and
# pthread_cancel. Each case first calls back into Python, which launches one kernel.
import ctypes
import subprocess
import tempfile

import cupy as cp

SOURCE = r"""
#include <pthread.h>
#include <semaphore.h>
#include <stdexcept>
#include <unistd.h>
static int destroyed, how; static sem_t ready; static void (*launch)();
struct Guard { ~Guard() { destroyed++; } };
static void descend(int depth) {
  Guard guard;
  if (depth) return descend(depth - 1);
  launch();
  if (how == 0) throw std::runtime_error("expected");
  if (how == 1) pthread_exit(nullptr);
  pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, nullptr);
  sem_post(&ready);
  sleep(5);
}
static void *body(void *) {
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
  try { descend(7); } catch (const std::runtime_error &) { destroyed += 100; }
  return nullptr;
}
extern "C" int run(int mode, void (*callback)()) {
  pthread_t thread; void *result;
  destroyed = 0, how = mode, launch = callback;
  sem_init(&ready, 0, 0);
  if (pthread_create(&thread, nullptr, body, nullptr)) return -1;
  if (how == 2) { while (sem_wait(&ready)) {} pthread_cancel(thread); }
  pthread_join(thread, &result);
  return destroyed + (result == PTHREAD_CANCELED ? 1000 : 0);
}
"""
with tempfile.TemporaryDirectory() as tmp:
    subprocess.run(
        ["g++", "-O1", "-g", "-shared", "-fPIC", "-pthread", "-xc++", "-", "-o", tmp + "/guards.so"],
        input=SOURCE,
        text=True,
        check=True,
    )
    lib = ctypes.CDLL(tmp + "/guards.so")
    count = cp.zeros(1, cp.int32)
    marker = cp.RawKernel('extern "C" __global__ void marker(int *n) { atomicAdd(n, 1); }', "marker")
    marker((1,), (1,), (count,))
    launch = ctypes.CFUNCTYPE(None)(lambda: (cp.cuda.runtime.setDevice(0), marker((1,), (1,), (count,)))[1])
    for mode, name in enumerate(["throw (108)", "pthread_exit (8)", "pthread_cancel (1008)"]):
        print(name, [lib.run(mode, launch) for _ in range(3)])
    print("kernels", count.get()[0])
