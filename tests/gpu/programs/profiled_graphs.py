"""Replays graphs before, under and after two runs of a framework's profiler. Usage: torch|jax"""

import os
import sys
import tempfile
import time
from pathlib import Path

import cupy as cp

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

count = cp.zeros(1, cp.int32)
marker = cp.RawKernel('extern "C" __global__ void marker(int *n) { atomicAdd(n, 1); }', "marker")
marker.compile()
stream = cp.cuda.Stream()
graphs = []


def add_graph():
    with stream:
        stream.begin_capture()
        for _ in range(3):
            marker((1,), (1,), (count,))
        graphs.append(stream.end_capture())


def replay():
    time.sleep(0.05)  # keeps the kernels clear of a profile's edges
    for graph in graphs:
        graph.launch(stream)
    stream.synchronize()
    time.sleep(0.05)


def names_seen_by_torch():
    import torch

    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        replay()
    return [event.name for event in profile.events()]


def names_seen_by_jax():
    import jax

    with tempfile.TemporaryDirectory() as folder:
        with jax.profiler.trace(folder):
            replay()
        profile = jax.profiler.ProfileData.from_file(str(next(Path(folder).rglob("*.xplane.pb"))))
    lines = [line for plane in profile.planes if "GPU" in plane.name for line in plane.lines]
    return [event.name for line in lines for event in line.events]


add_graph()
replay()
for _ in range(2):
    names = {"torch": names_seen_by_torch, "jax": names_seen_by_jax}[sys.argv[1]]()
    print("the profiler saw", sum("marker" in name for name in names))
    add_graph()
    replay()
print("kernels", count.get()[0])
