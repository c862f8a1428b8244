# Fault: ResNet-50 trains in bfloat16 on NCHW tensors, so cuDNN converts them around each convolution.
# Fix: the model and its inputs are channels-last.
import time

import torch
import torchvision
from common import parse_slow

slow = parse_slow()
STEPS = 25
layout = torch.contiguous_format if slow else torch.channels_last
model = torchvision.models.resnet50().cuda().to(memory_format=layout)
optimizer = torch.optim.SGD(model.parameters(), lr=1e-3, momentum=0.9)
images = torch.randn(128, 3, 224, 224, device="cuda").to(memory_format=layout)
labels = torch.randint(1000, (128,), device="cuda")


def step():
    with torch.autocast("cuda", dtype=torch.bfloat16):
        loss = torch.nn.functional.cross_entropy(model(images), labels)  # blame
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
