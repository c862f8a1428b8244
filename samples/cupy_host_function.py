# Fault: a Python host function follows each kernel, and waits for the GIL that a busy thread holds.
# Fix: record an event in its place, and count the events afterwards.
import sys
import threading
import time

import cupy as cp

if sys.argv[1:] not in (["slow"], ["fixed"]):
    sys.exit(f"usage: {sys.argv[0]} slow|fixed")
slow = sys.argv[1] == "slow"
STEPS, PASSES = 60, 8

stream = cp.cuda.Stream(non_blocking=True)
finished = []
stop = threading.Event()


def parse_requests():
    while not stop.is_set():
        sum(range(1000))


with stream:
    field = cp.ones(1 << 27, dtype=cp.float32)
    cp.sin(field, out=field)
    stream.synchronize()

    start = time.perf_counter()
    for step in range(STEPS):
        for _ in range(PASSES):
            cp.sin(field, out=field)
        if slow:
            stream.launch_host_func(finished.append, step)  # blame
        else:
            finished.append(stream.record())
    parser = threading.Thread(target=parse_requests)
    parser.start()
    stream.synchronize()
    seconds = time.perf_counter() - start
stop.set()
parser.join()
print(f"finished={len(finished)}\nseconds={seconds:.4f}")
