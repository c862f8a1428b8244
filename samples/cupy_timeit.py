# Fault: timeit measures a function that only queues its work.
# Fix: synchronize inside the function. The run takes just as long.
import sys
import time
import timeit

import cupy as cp

if sys.argv[1:] not in (["slow"], ["fixed"]):
    sys.exit(f"usage: {sys.argv[0]} slow|fixed")
slow = sys.argv[1] == "slow"

field = cp.ones(1 << 28, dtype=cp.float32)


def smooth():
    for _ in range(10):
        cp.sin(field, out=field)
    if not slow:
        cp.cuda.runtime.deviceSynchronize()


smooth()
cp.cuda.runtime.deviceSynchronize()

start = time.perf_counter()
measured = timeit.timeit(smooth, number=40)  # blame
cp.cuda.runtime.deviceSynchronize()
print(f"measured={measured:.4f}\nseconds={time.perf_counter() - start:.4f}")
