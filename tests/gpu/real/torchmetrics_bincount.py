"""Validates a classifier in deterministic mode.

The faulty release then counts the confusion matrix one cell at a time.
"""

import os
import time

os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
import setuptools  # noqa: F401 - supplies distutils, which torchmetrics 1.2.0 imports
import torch
from torchmetrics.classification import MulticlassConfusionMatrix
from torchvision.models import resnet18

gpu = torch.cuda.is_available()
device, batch, side, steps = ("cuda", 256, 128, 80) if gpu else ("cpu", 4, 32, 2)
CLASSES = 30
torch.manual_seed(0)
torch.use_deterministic_algorithms(True, warn_only=True)
model = resnet18(num_classes=CLASSES).to(device).eval()
confusion = MulticlassConfusionMatrix(CLASSES).to(device)
images = torch.randn(batch, 3, side, side, device=device)
labels = torch.randint(CLASSES, (batch,), device=device)


@torch.no_grad()
def validate(count):
    confusion.reset()
    for _ in range(count):
        confusion.update(model(images), labels)  # blame
    return confusion.compute().trace().item()  # waits for the GPU


validate(3)
start = time.perf_counter()
print(f"correct {validate(steps)}")
print(f"seconds={time.perf_counter() - start:.4f}")
