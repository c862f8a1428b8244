# No fault: a side stream uploads and scales the next batch while the model works on this one, with
# wait_stream and record_stream where they belong. Both variants do the same.
import sys
import time

import torch

if sys.argv[1:] not in (["slow"], ["fixed"]):
    sys.exit(f"usage: {sys.argv[0]} slow|fixed")
STEPS = 40

model = torch.nn.Sequential(
    torch.nn.Conv2d(3, 128, 3),
    torch.nn.BatchNorm2d(128),
    torch.nn.ReLU(),
    torch.nn.Conv2d(128, 128, 3),
    torch.nn.AdaptiveAvgPool2d(1),
    torch.nn.Flatten(),
    torch.nn.Linear(128, 10),
).cuda()
optimizer = torch.optim.AdamW(model.parameters())
host = torch.randn(64, 3, 224, 224).pin_memory()
mean = torch.zeros(1, 3, 1, 1, device="cuda")
side = torch.cuda.Stream()


def prefetch():
    with torch.cuda.stream(side):
        return host.to("cuda", non_blocking=True).sub_(mean).div_(2)


def train(steps):
    upcoming = prefetch()
    earlier = torch.cuda.current_stream().record_event()
    for _ in range(steps):
        torch.cuda.current_stream().wait_stream(side)
        batch = upcoming
        batch.record_stream(torch.cuda.current_stream())
        upcoming = prefetch()
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()
        earlier.synchronize()
        earlier = torch.cuda.current_stream().record_event()
    torch.cuda.synchronize()


torch.cuda.synchronize()
train(3)
start = time.perf_counter()
train(STEPS)
print(f"seconds={time.perf_counter() - start:.4f}")
