"""Trains a ResNet-50 briefly. With `profile` it prints torch.profiler's GPU time for each operator."""

import collections
import json
import sys

import torch
import torchvision

WARM_UP, STEPS = 3, 10
model = torchvision.models.resnet50().cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=1e-3, momentum=0.9)
images = torch.randn(64, 3, 224, 224, device="cuda")
labels = torch.randint(1000, (64,), device="cuda")


def train(steps: int) -> None:
    for _ in range(steps):
        loss = torch.nn.functional.cross_entropy(model(images), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    torch.cuda.synchronize()


def outermost_operator(event) -> str:
    name = event.name
    while event is not None:
        if event.name.startswith(("aten::", "autograd::engine")):
            name = event.name.rpartition(": ")[2]
        event = event.cpu_parent
    return name


train(WARM_UP)
if sys.argv[1:] == ["profile"]:
    with torch.profiler.profile() as profiler:
        train(STEPS)
    seconds = collections.Counter()
    for event in profiler.events():
        for kernel in event.kernels:
            seconds[outermost_operator(event)] += kernel.duration * 1e-6 / STEPS
    print(f"step_s={json.dumps(seconds)}")
else:
    train(STEPS)
