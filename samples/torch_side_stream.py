# Fault: activations are offloaded on a side stream that does not wait for the stream computing them.
# Fix: side.wait_stream before the copy.
import time

import torch
from common import parse_slow

slow = parse_slow()
SIZE, LAYERS, STEPS = 8192, 3, 80

weight = torch.randn(SIZE, SIZE, device="cuda", dtype=torch.bfloat16)
hidden = torch.empty_like(weight)
activations = torch.zeros(1 << 18, device="cuda")
offloaded = torch.zeros(1 << 18, pin_memory=True)
side = torch.cuda.Stream()


def forward():
    for _ in range(LAYERS):
        torch.mm(weight, weight, out=hidden)
    activations.add_(1)  # blame


forward()
torch.cuda.synchronize()

wrong = 0
start = time.perf_counter()
for step in range(2, STEPS + 2):
    forward()
    if not slow:
        side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        offloaded.copy_(activations, non_blocking=True)  # blame
    torch.cuda.synchronize()
    wrong += offloaded[0].item() != step
print(f"wrong={wrong}")
print(f"seconds={time.perf_counter() - start:.4f}")
