# Fault: a tensor is freed while a side stream still reads it, and the pool hands its block out again.
# Fix: record_stream tells the pool to wait.
import sys
import time

import torch

if sys.argv[1:] not in (["slow"], ["fixed"]):
    sys.exit(f"usage: {sys.argv[0]} slow|fixed")
slow = sys.argv[1] == "slow"
COUNT, STEPS = 1 << 26, 30

side = torch.cuda.Stream()


def step():
    values = torch.ones(COUNT, device="cuda")
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        torch.cuda._sleep(10_000_000)
        total = values.sum()  # blame
    if not slow:
        values.record_stream(side)
    del values
    torch.zeros(COUNT, device="cuda")  # blame
    torch.cuda.synchronize()
    return total.item() != COUNT


step()
start = time.perf_counter()
wrong = sum(step() for _ in range(STEPS))
print(f"wrong={wrong}\nseconds={time.perf_counter() - start:.4f}")
