"""Loops whose GPU idles for a cause on the host. Usage: host_causes.py SCENARIO [fixed]"""

import functools
import gc
import sys
import threading
from ctypes import addressof, c_long, c_void_p

from interpreter import cuda, kernel, start

FIXED = sys.argv[2:] == ["fixed"]
DURATION = c_long(2_000_000)
# Not a Python function, so a launch is at its caller's line.
launch = functools.partial(
    cuda.cuLaunchKernel, kernel, 1, 1, 1, 1, 1, 1, 0, None, (c_void_p * 1)(addressof(DURATION)), None
)


def garbage_collection():
    """Every tenth step walks a heap that holds no garbage."""
    gc.disable()
    index = [[[number]] for number in range(300_000)]
    if FIXED:
        gc.freeze()
    start()
    for step in range(100):  # @gc-loop
        launch()  # @gc-launch
        cuda.cuCtxSynchronize()
        if step % 10 == 9:
            gc.collect()  # @gc
    return index


def report(rows, done):
    while not done.is_set():
        sorted(rows, key=lambda row: -row)  # @holder
        if FIXED:
            done.wait(0.2)


def collect(heap, done):
    while heap and not done.is_set():
        gc.collect()  # @collector


def beside(work, data, steps):
    """The launching thread gives up the GIL in each call, and has to wait to get it back."""
    start()
    done = threading.Event()
    other = threading.Thread(target=work, args=(data, done))
    other.start()
    for _ in range(steps):  # @gil-loop
        launch()  # @gil-launch
        cuda.cuCtxSynchronize()  # @gil-sync
    done.set()
    other.join()


def gil_holder():
    """A logger that never touches CUDA formats its figures without a break."""
    beside(report, list(range(2000)), 100)


def collecting_thread():
    beside(collect, [[[number]] for number in range(100_000)], 20)


def tokenize():
    if not FIXED:
        sum(range(1_000_000))  # @slow


def slow_function():
    start()
    for _ in range(100):  # @slow-loop
        tokenize()  # @slow-call
        launch()  # @slow-launch
        cuda.cuCtxSynchronize()


if __name__ == "__main__":
    globals()[sys.argv[1]]()
