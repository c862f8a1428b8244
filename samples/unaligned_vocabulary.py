# Fault: a language model's head has 50,257 outputs, which rules out the fast matrix kernels.
# Fix: it is padded to 50,304.
import time

import torch
from common import parse_slow

slow = parse_slow()
STEPS = 50
body = torch.nn.Linear(768, 768).cuda().bfloat16()
head = torch.nn.Linear(768, 50257 if slow else 50304, bias=False).cuda().bfloat16()
tokens = torch.randn(8192, 768, device="cuda", dtype=torch.bfloat16)
labels = torch.randint(50257, (8192,), device="cuda")


def step():
    hidden = body(tokens)
    logits = head(hidden)  # blame
    torch.nn.functional.cross_entropy(logits, labels).backward()


def run(steps):
    for _ in range(steps):
        step()
    torch.cuda.synchronize()


run(3)
start = time.perf_counter()
run(STEPS)
print(f"seconds={time.perf_counter() - start:.4f}")
