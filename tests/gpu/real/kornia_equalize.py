"""Trains a ResNet on equalized images.

The faulty release equalizes each channel of each image by itself, with several reads of the GPU.
"""

import time

import torch
from kornia.enhance import equalize
from torchvision.models import resnet18

gpu = torch.cuda.is_available()
device, batch, side, steps = ("cuda", 64, 224, 25) if gpu else ("cpu", 2, 32, 2)
torch.manual_seed(0)
model = resnet18(num_classes=10).to(device)
optimizer = torch.optim.SGD(model.parameters(), lr=1e-3, momentum=0.9)
images = torch.rand(batch, 3, side, side, device=device).square()
labels = torch.randint(10, (batch,), device=device)


def train(count):
    for _ in range(count):
        loss = torch.nn.functional.cross_entropy(model(equalize(images)), labels)  # blame
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return loss.item()  # waits for the GPU


train(3)
start = time.perf_counter()
print(f"loss {train(steps):.3f}")
print(f"seconds={time.perf_counter() - start:.4f}")
