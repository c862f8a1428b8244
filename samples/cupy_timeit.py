# Fault: timeit measures a function that only queues GPU work.
# Fix: the function waits for its work. The run takes just as long.
import time
import timeit

import cupy as cp
from common import parse_slow

slow = parse_slow()
TRIALS, CALLS, PASSES = 12, 10, 5

values = cp.ones(1 << 28, dtype=cp.float32)


def transform():
    for _ in range(PASSES):
        cp.tanh(values, out=values)
    if not slow:
        cp.cuda.runtime.deviceSynchronize()


transform()
cp.cuda.runtime.deviceSynchronize()

timings = []
start = time.perf_counter()
for _ in range(TRIALS):
    timings.append(timeit.timeit(transform, number=CALLS))  # blame
    cp.cuda.runtime.deviceSynchronize()
print(f"reported_ms={1000 * min(timings) / CALLS:.3f}")
print(f"seconds={time.perf_counter() - start:.4f}")
