# Fault: the solver captures its 300 sweeps into a new graph on every call.
# Fix: capture once.
import time

import cupy as cp
from common import parse_slow

slow = parse_slow()
SOLVES, SWEEPS = 100, 300

stream = cp.cuda.Stream(non_blocking=True)
stream.use()
field = cp.ones(1 << 22, dtype=cp.float32)


def capture():
    stream.begin_capture()  # blame
    for _ in range(SWEEPS):
        cp.cos(field, out=field)
    return stream.end_capture()  # blame


cp.cos(field, out=field)
stream.synchronize()
graph = capture()
graph.launch(stream)
stream.synchronize()

start = time.perf_counter()
for _ in range(SOLVES):
    if slow:
        graph = capture()  # blame
    graph.launch(stream)
    stream.synchronize()
print(f"seconds={time.perf_counter() - start:.4f}")
