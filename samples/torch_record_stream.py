# Fault: a tensor is dropped while a side stream has yet to read it. The caching allocator gives its
# block to the next tensor, which overwrites it.
# Fix: record_stream tells the allocator about the side stream.
import time

import torch
from common import parse_slow

slow = parse_slow()
SIZE, WORDS, STEPS = 8192, 1 << 16, 120

side = torch.cuda.Stream()
saved = torch.zeros(WORDS, pin_memory=True)
torch.full((WORDS,), 0.0, device="cuda")
with torch.cuda.stream(side):
    weight = torch.randn(SIZE, SIZE, device="cuda", dtype=torch.bfloat16)
    hidden = weight @ weight
torch.cuda.synchronize()

wrong = 0
start = time.perf_counter()
for step in range(STEPS):
    state = torch.full((WORDS,), float(step), device="cuda")
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            torch.mm(weight, weight, out=hidden)
        saved.copy_(state, non_blocking=True)  # blame
    if not slow:
        state.record_stream(side)
    del state
    scratch = torch.full((WORDS,), -1.0, device="cuda")  # blame
    torch.cuda.synchronize()
    del scratch
    wrong += saved[0].item() != step
print(f"wrong={wrong}")
print(f"seconds={time.perf_counter() - start:.4f}")
