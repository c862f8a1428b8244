# Fault: a wide MLP trains in float32 without tensor cores, which is the default.
# Fix: TF32 is allowed.
import time

import torch
from common import parse_slow

slow = parse_slow()
STEPS = 30
torch.set_float32_matmul_precision("highest" if slow else "high")
model = torch.nn.Sequential(
    *[layer for _ in range(4) for layer in (torch.nn.Linear(4096, 4096), torch.nn.ReLU())]
).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
batch = torch.randn(4096, 4096, device="cuda")


def step():
    loss = model(batch).square().mean()  # blame
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


def run(steps):
    for _ in range(steps):
        step()
    torch.cuda.synchronize()


run(3)
start = time.perf_counter()
run(STEPS)
print(f"seconds={time.perf_counter() - start:.4f}")
