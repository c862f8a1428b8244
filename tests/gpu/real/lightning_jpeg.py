"""Trains a ResNet-18 with Lightning on a folder of JPEGs, which two workers decode.

With `fixed` it has eight persistent workers and pinned memory.
"""

import pathlib
import shutil
import sys
import tempfile
import time

import lightning as L
import numpy as np
import torch
import torchmetrics
from lightning.pytorch.plugins.environments import LightningEnvironment
from PIL import Image
from torchvision import datasets, models
from torchvision import transforms as T

fixed = "fixed" in sys.argv[1:]
gpu = torch.cuda.is_available()
per_class, crop = (128, 224) if gpu else (8, 32)
L.seed_everything(0)


class Classifier(L.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = models.resnet18(num_classes=8)
        self.accuracy = torchmetrics.Accuracy(task="multiclass", num_classes=8)

    def training_step(self, batch, batch_idx):
        images, labels = batch
        logits = self.net(images)
        loss = torch.nn.functional.cross_entropy(logits, labels)
        self.accuracy(logits, labels)
        self.log("loss", loss, prog_bar=True)
        self.log("accuracy", self.accuracy, on_step=True, on_epoch=True)
        return loss

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters(), lr=1e-3)


with tempfile.TemporaryDirectory() as root:
    for label in range(8):
        folder = pathlib.Path(root, "train", str(label))
        folder.mkdir(parents=True)
        photo = Image.fromarray(np.random.randint(0, 256, (94, 125, 3), dtype=np.uint8)).resize((500, 375))
        photo.save(folder / "0.jpg", quality=90)
        for i in range(1, per_class):
            shutil.copy(folder / "0.jpg", folder / f"{i}.jpg")
    augment = T.Compose(
        [
            T.RandomResizedCrop(crop),
            T.RandomHorizontalFlip(),
            T.ToTensor(),
            T.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
        ]
    )
    loader = torch.utils.data.DataLoader(
        datasets.ImageFolder(f"{root}/train", augment),
        batch_size=32,
        shuffle=True,
        num_workers=8 if fixed else 2,
        pin_memory=fixed,
        persistent_workers=fixed,
    )
    # LightningEnvironment: or else Lightning starts MPI to look for a cluster wherever mpi4py is installed.
    trainer = L.Trainer(
        max_epochs=3,
        devices=1,
        precision="bf16-mixed" if gpu else "32-true",
        default_root_dir=root,
        enable_checkpointing=False,
        log_every_n_steps=10,
        plugins=[LightningEnvironment()],
    )
    model = Classifier()
    start = time.perf_counter()
    trainer.fit(model, loader)  # blame
    if gpu:
        torch.cuda.synchronize()
    seconds = time.perf_counter() - start
print(f"\nseconds={seconds:.3f}")
