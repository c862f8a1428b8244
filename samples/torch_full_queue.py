# Healthy: thousands of long kernels fill the launch queue. Nobody times them, so that is only worth a note.
# The fixed variant waits for an older event now and then, and takes just as long.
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
    field.add_(1)  # blame; note: queue-backpressure
    if not slow and launch % WINDOW == 0:
        marks.reverse()
        marks[0].record()
        marks[1].synchronize()
torch.cuda.synchronize()
print(f"seconds={time.perf_counter() - start:.4f}")
