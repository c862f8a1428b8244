# Fault: a simulation replays its time step's graph 3,000 times without waiting, so the launch queue
# fills and the launches turn slow.
# Fix: wait after every 100 steps. The run takes just as long.
import time

import cupy as cp
from common import parse_slow

slow = parse_slow()
STEPS, WINDOW = 3000, 100

stream = cp.cuda.Stream(non_blocking=True)
stream.use()
field = cp.ones(1 << 25, dtype=cp.float32)


def advance():
    cp.sin(field, out=field)
    cp.sqrt(field, out=field)


advance()
stream.synchronize()
stream.begin_capture()
advance()
graph = stream.end_capture()
graph.launch(stream)
stream.synchronize()

start = time.perf_counter()
for step in range(1, STEPS + 1):
    graph.launch(stream)  # blame
    if not slow and step % WINDOW == 0:
        stream.synchronize()
stream.synchronize()
print(f"seconds={time.perf_counter() - start:.4f}")
