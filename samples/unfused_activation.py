# Fault: GELU is spelled out, so each of its operations reads and writes the whole tensor.
# Fix: the library's one kernel does it.
import time

import torch
from common import parse_slow

slow = parse_slow()
STEPS = 150
up, down = torch.nn.Linear(1024, 4096).cuda().bfloat16(), torch.nn.Linear(4096, 1024).cuda().bfloat16()
tokens = torch.randn(65536, 1024, device="cuda", dtype=torch.bfloat16)


def gelu(x):
    if not slow:
        return torch.nn.functional.gelu(x, approximate="tanh")
    return 0.5 * x * (1 + torch.tanh(0.79788456 * (x + 0.044715 * x**3)))  # blame


@torch.no_grad()
def step():
    down(gelu(up(tokens)))


def run(steps):
    for _ in range(steps):
        step()
    torch.cuda.synchronize()


run(3)
start = time.perf_counter()
run(STEPS)
print(f"seconds={time.perf_counter() - start:.4f}")
