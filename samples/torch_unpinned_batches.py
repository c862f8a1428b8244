# Fault: batches are uploaded with non_blocking=True from memory that is not pinned, so each copy is
# staged through a driver buffer at low speed.
# Fix: pin the data set.
import time

import torch
from common import parse_slow

slow = parse_slow()
SIZE, BATCHES, STEPS = 8192, 2, 32

dataset = torch.ones(BATCHES, SIZE, SIZE, dtype=torch.bfloat16, pin_memory=not slow)
weight = torch.randn(SIZE, SIZE, device="cuda", dtype=torch.bfloat16)


def infer(batch):
    images = batch.to("cuda", non_blocking=True)  # blame
    return images @ weight


infer(dataset[0])
torch.cuda.synchronize()

start = time.perf_counter()
for step in range(STEPS):
    infer(dataset[step % BATCHES])
torch.cuda.synchronize()
print(f"seconds={time.perf_counter() - start:.4f}")
