# Fault: thousands of long kernels are launched without a pause, so each launch ends up waiting for one.
# Fix: wait for an older event now and then. The run takes just as long.
import sys
import time

import torch

if sys.argv[1:] not in (["slow"], ["fixed"]):
    sys.exit(f"usage: {sys.argv[0]} slow|fixed")
slow = sys.argv[1] == "slow"
LAUNCHES, WINDOW = 4000, 50

field = torch.zeros(1 << 26, device="cuda").add_(1)
marks = [torch.cuda.Event(), torch.cuda.Event()]
torch.cuda.synchronize()

start = time.perf_counter()
for launch in range(LAUNCHES):
    field.add_(1)  # blame
    if not slow and launch % WINDOW == 0:
        marks.reverse()
        marks[0].record()
        marks[1].synchronize()
torch.cuda.synchronize()
print(f"seconds={time.perf_counter() - start:.4f}")
