# Fault: each result goes to ordinary host memory, which the driver fills through a staging buffer.
# Fix: copy it to pinned memory.
import sys
import time

import torch

if sys.argv[1:] not in (["slow"], ["fixed"]):
    sys.exit(f"usage: {sys.argv[0]} slow|fixed")
slow = sys.argv[1] == "slow"
SIZE, STEPS = 4096, 80

weight = torch.randn(SIZE, SIZE, device="cuda")
result = torch.zeros(SIZE, SIZE, pin_memory=not slow)


def render():
    result.copy_(weight @ weight)  # blame


render()
start = time.perf_counter()
for _ in range(STEPS):
    render()
print(f"seconds={time.perf_counter() - start:.4f}")
