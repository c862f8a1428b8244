# Fault: a Python host function notes each step's completion. Another thread is running Python, so
# each one waits some 5 ms for the GIL, and the stream waits with it.
# Fix: track progress with events, which need no Python.
import threading
import time

import cupy as cp
import numpy as np
from common import BLOCK, GRID, SPIN_SOURCE, parse_slow

slow = parse_slow()
STEPS = 90

stream = cp.cuda.Stream(non_blocking=True)
stream.use()
spin = cp.RawKernel(SPIN_SOURCE, "spin")
spin(GRID, BLOCK, (np.int64(100_000),))
stream.synchronize()
finished = threading.Event()
progress = []


def index_documents():
    while not finished.is_set():
        sum(n * n for n in range(1000))


indexer = threading.Thread(target=index_documents)
start = time.perf_counter()
for step in range(STEPS):
    spin(GRID, BLOCK, (np.int64(3_500_000),))
    if slow:
        stream.launch_host_func(progress.append, step)  # blame
    else:
        progress.append(stream.record())
indexer.start()
stream.synchronize()
finished.set()
indexer.join()
print(f"steps={len(progress)}")
print(f"seconds={time.perf_counter() - start:.4f}")
