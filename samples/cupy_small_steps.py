# Fault: a small simulation launches each of its 60,000 updates from Python.
# Fix: capture one frame's updates in a graph and replay it.
import sys
import time

import cupy as cp

if sys.argv[1:] not in (["slow"], ["fixed"]):
    sys.exit(f"usage: {sys.argv[0]} slow|fixed")
slow = sys.argv[1] == "slow"
FRAMES, UPDATES = 150, 200

position = cp.zeros(4096, dtype=cp.float32)
speed = cp.ones_like(position)
stream = cp.cuda.Stream(non_blocking=True)
cp.cuda.runtime.deviceSynchronize()


def frame():
    for _ in range(UPDATES):
        cp.add(position, speed, out=position)  # blame
        cp.cos(position, out=speed)  # blame


with stream:
    frame()
    stream.begin_capture()
    frame()
    graph = stream.end_capture()
    graph.launch(stream)
    stream.synchronize()

    start = time.perf_counter()
    for _ in range(FRAMES):
        if slow:
            frame()
        else:
            graph.launch(stream)
        stream.synchronize()
    print(f"seconds={time.perf_counter() - start:.4f}")
