# Fault: a parameter sweep formats each value into the kernel's source, so every value is compiled.
# Fix: pass the value as a kernel argument.
import os
import tempfile
import time

import numpy as np
from common import BLOCK, GRID, parse_slow

slow = parse_slow()
cold_cache = tempfile.TemporaryDirectory(prefix="cupy-")
os.environ["CUPY_CACHE_DIR"] = os.environ["CUDA_CACHE_PATH"] = cold_cache.name

import cupy as cp  # noqa: E402

SOURCE = r"""
extern "C" __global__ void swing(float* angle, float damping) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float x = 1e-4f * i, v = 0;
  for (int t = 0; t < 150000; t++) {
    v -= 1e-3f * (sinf(x) + DAMPING * v);
    x += 1e-3f * v;
  }
  angle[i] = x;
}"""

angles = cp.empty(GRID[0] * BLOCK[0], dtype=cp.float32)
general = cp.RawKernel(SOURCE.replace("DAMPING", "damping"), "swing")
general(GRID, BLOCK, (angles, np.float32(0)))
cp.cuda.runtime.deviceSynchronize()

start = time.perf_counter()
for trial in range(1, 15):
    damping = 0.001 * trial
    kernel = cp.RawKernel(SOURCE.replace("DAMPING", f"{damping:.3f}f"), "swing") if slow else general  # blame
    kernel(GRID, BLOCK, (angles, np.float32(damping)))  # blame
    cp.cuda.runtime.deviceSynchronize()
print(f"seconds={time.perf_counter() - start:.4f}")
