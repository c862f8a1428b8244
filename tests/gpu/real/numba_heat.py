"""Diffuses heat with a numba-cuda kernel that is passed NumPy arrays.

With `fixed` it passes device arrays, which are copied once.
"""

import os
import sys
import time

import numpy as np

vars(np).setdefault("row_stack", np.vstack)  # numba-cuda still needs it on NumPy 2.5
from numba import cuda  # noqa: E402

fixed = "fixed" in sys.argv[1:]
simulated = os.environ.get("NUMBA_ENABLE_CUDASIM") == "1"  # the way to run this without a GPU
side, steps = (16, 2) if simulated else (1024, 400)


@cuda.jit
def diffuse(old, new, alpha):
    column, row = cuda.grid(2)
    if 0 < row < old.shape[0] - 1 and 0 < column < old.shape[1] - 1:
        around = old[row - 1, column] + old[row + 1, column] + old[row, column - 1] + old[row, column + 1]
        new[row, column] = old[row, column] + alpha * (around - 4 * old[row, column])


old = np.zeros((side, side), dtype=np.float32)
old[0, :] = 100
new = old.copy()
threads = (16, 16)
blocks = ((side + 15) // 16, (side + 15) // 16)
cuda.synchronize()

start = time.perf_counter()
if fixed:
    old, new = cuda.to_device(old), cuda.to_device(new)
for _step in range(steps):
    diffuse[blocks, threads](old, new, np.float32(0.2))  # blame
    old, new = new, old
result = old.copy_to_host() if fixed else old
cuda.synchronize()
seconds = time.perf_counter() - start
print(f"mean temperature {result.mean():.4f}")
print(f"seconds={seconds:.3f}")
