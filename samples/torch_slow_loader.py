# Fault: the main thread spends 15 ms reading each batch, and the GPU, which needs 6 ms for one,
# sits idle for the rest.
# Fix: background threads read the batches ahead of time.
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import torch

if sys.argv[1:] not in (["slow"], ["fixed"]):
    sys.exit(f"usage: {sys.argv[0]} slow|fixed")
slow = sys.argv[1] == "slow"
SIZE, LAYERS, STEPS = 8192, 4, 56

embedding = torch.randn(SIZE, SIZE, device="cuda", dtype=torch.bfloat16)
weight = torch.randn_like(embedding) * SIZE**-0.5
tokens = torch.zeros(SIZE, dtype=torch.int64, device="cuda")
stored = torch.randint(SIZE, (STEPS, SIZE))
staging = torch.zeros(STEPS, SIZE, dtype=torch.int64, pin_memory=True)


def read_batch(step):
    time.sleep(0.015)  # blame
    staging.numpy()[step] = stored.numpy()[step]
    return staging[step]


def infer(batch):
    tokens.copy_(batch, non_blocking=True)  # blame
    hidden = embedding.index_select(0, tokens)
    for _ in range(LAYERS):
        hidden = hidden @ weight
    return hidden


for _ in range(3):
    infer(staging[0])
readers = ThreadPoolExecutor(max_workers=4)
torch.cuda.synchronize()

start = time.perf_counter()
prefetched = None if slow else readers.map(read_batch, range(STEPS))
for step in range(STEPS):
    if slow:  # noqa: SIM108
        batch = read_batch(step)  # blame
    else:
        batch = next(prefetched)
    infer(batch)
torch.cuda.synchronize()
print(f"seconds={time.perf_counter() - start:.4f}")
