# Fault: a step size is formatted into the kernel's source, so each value is compiled.
# Fix: pass it as an argument.
import os
import sys
import tempfile
import time

if sys.argv[1:] not in (["slow"], ["fixed"]):
    sys.exit(f"usage: {sys.argv[0]} slow|fixed")
slow = sys.argv[1] == "slow"
cold_cache = tempfile.TemporaryDirectory(prefix="cupy-")
os.environ["CUPY_CACHE_DIR"] = cold_cache.name
os.environ["CUDA_CACHE_PATH"] = cold_cache.name

import cupy as cp  # noqa: E402

STEPS, PASSES = 8, 40
field = cp.ones(1 << 27, dtype=cp.float32)
relax = cp.ElementwiseKernel("float32 rate", "float32 x", "x += rate * sinf(x)", "relax")
relax(0.1, field)
cp.cuda.runtime.deviceSynchronize()

start = time.perf_counter()
for step in range(STEPS):
    rate = 1 / (step + 2)
    if slow:
        relax = cp.ElementwiseKernel("float32 rate", "float32 x", f"x += {rate}f * sinf(x)", "relax")  # blame
    for _ in range(PASSES):
        relax(rate, field)  # blame
    cp.cuda.runtime.deviceSynchronize()
print(f"seconds={time.perf_counter() - start:.4f}")
