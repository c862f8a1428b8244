# Fault: every step captures the model into a new CUDA graph.
# Fix: capture once and replay.
import sys
import time

import torch

if sys.argv[1:] not in (["slow"], ["fixed"]):
    sys.exit(f"usage: {sys.argv[0]} slow|fixed")
slow = sys.argv[1] == "slow"
STEPS, LAYERS = 60, 100

inputs = torch.randn(1024, 1024, device="cuda", dtype=torch.bfloat16)
weight = torch.randn_like(inputs) / 32


def forward():
    hidden = inputs
    for _ in range(LAYERS):
        hidden = torch.tanh(hidden @ weight)
    return hidden


def capture():
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):  # blame
        forward()
    return graph


forward()
graph = capture()
graph.replay()
torch.cuda.synchronize()

start = time.perf_counter()
for _ in range(STEPS):
    if slow:
        graph = capture()  # blame
    graph.replay()
    torch.cuda.synchronize()
print(f"seconds={time.perf_counter() - start:.4f}")
