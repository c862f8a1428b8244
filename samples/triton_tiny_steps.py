# Fault: a recurrence launches one tiny Triton kernel per time step, and each launch takes far longer
# than its kernel.
# Fix: capture a sequence's steps in a graph and replay it.
import time

import torch
import triton
import triton.language as tl
from common import parse_slow

slow = parse_slow()
WIDTH, SEQUENCES, STEPS = 1024, 100, 400


@triton.jit
def decay(state_ptr, WIDTH: tl.constexpr):
    cells = state_ptr + tl.arange(0, WIDTH)
    tl.store(cells, 0.5 * tl.load(cells) + 1.0)


def run_sequence():
    for _ in range(STEPS):
        decay[(1,)](state, WIDTH)  # blame


state = torch.zeros(WIDTH, device="cuda")
decay[(1,)](state, WIDTH)
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    run_sequence()
graph.replay()
torch.cuda.synchronize()

start = time.perf_counter()
for _ in range(SEQUENCES):
    if slow:
        run_sequence()
    else:
        graph.replay()
torch.cuda.synchronize()
print(f"seconds={time.perf_counter() - start:.4f}")
