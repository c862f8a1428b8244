"""Trains YOLO11n with a moving average of its weights.

The faulty release updates that average with three small kernels for each tensor.
"""

import os
import tempfile
import time

os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=tempfile.mkdtemp())
import torch
from ultralytics.cfg import get_cfg
from ultralytics.nn.tasks import DetectionModel
from ultralytics.utils.torch_utils import ModelEMA

gpu = torch.cuda.is_available()
device, images, side, steps = ("cuda", 16, 320, 40) if gpu else ("cpu", 2, 64, 2)
torch.manual_seed(0)
model = DetectionModel("yolo11n.yaml", nc=80, verbose=False).to(device).train()
model.args = get_cfg()
average = ModelEMA(model)
optimizer = torch.optim.SGD(model.parameters(), lr=1e-5, momentum=0.9)
boxes = images * 7
batch = {
    "img": torch.rand(images, 3, side, side),
    "cls": torch.randint(80, (boxes, 1)).float(),
    "bboxes": torch.rand(boxes, 4) * 0.4 + 0.2,
    "batch_idx": torch.arange(images).repeat_interleave(7).float(),
}
batch = {name: value.to(device) for name, value in batch.items()}


def train(count):
    for _ in range(count):
        loss = model(batch)[0].sum()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        average.update(model)  # blame
    return loss.item()  # waits for the GPU


train(3)
start = time.perf_counter()
print(f"loss {train(steps):.3f}")
print(f"seconds={time.perf_counter() - start:.4f}")
