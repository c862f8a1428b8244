# Fault: a batch is uploaded on a side stream, and the main stream multiplies it without waiting.
# Fix: the main stream waits for the side stream.
import sys
import time

import torch

if sys.argv[1:] not in (["slow"], ["fixed"]):
    sys.exit(f"usage: {sys.argv[0]} slow|fixed")
slow = sys.argv[1] == "slow"
SIZE, STEPS = 8192, 30

host = torch.ones(SIZE, SIZE, dtype=torch.bfloat16).pin_memory()
batch = torch.zeros_like(host, device="cuda")
weight = torch.zeros_like(batch)
side = torch.cuda.Stream()
batch @ weight
torch.cuda.synchronize()

start = time.perf_counter()
for _ in range(STEPS):
    with torch.cuda.stream(side):
        batch.copy_(host, non_blocking=True)  # blame
    if not slow:
        torch.cuda.current_stream().wait_stream(side)
    result = batch @ weight  # blame
    torch.cuda.synchronize()
print(f"seconds={time.perf_counter() - start:.4f}")
