"""Trains torchvision's ResNet-50 on random images."""

import time

import torch
import torchvision
from torch.utils.data import DataLoader, TensorDataset

BATCH_SIZE, BATCHES, EPOCHS = 64, 16, 3


def train_epoch(model, loader, optimizer):
    total_loss = 0.0
    for images, labels in loader:
        images = images.cuda(non_blocking=True).float() / 255
        labels = labels.cuda(non_blocking=True)
        optimizer.zero_grad()
        with torch.autocast("cuda", dtype=torch.bfloat16):
            loss = torch.nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()
        total_loss += loss.item()
    return total_loss / len(loader)


def main():
    torch.manual_seed(0)
    count = BATCH_SIZE * BATCHES
    images = torch.randint(256, (count, 3, 224, 224), dtype=torch.uint8)
    dataset = TensorDataset(images, torch.randint(1000, (count,)))
    loader = DataLoader(
        dataset, BATCH_SIZE, shuffle=True, num_workers=4, pin_memory=True, persistent_workers=True
    )
    model = torchvision.models.resnet50().cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)

    train_epoch(model, loader, optimizer)
    start = time.perf_counter()
    for epoch in range(EPOCHS):
        print(f"epoch {epoch}: loss {train_epoch(model, loader, optimizer):.2f}")
    print(f"seconds={time.perf_counter() - start:.4f}")


if __name__ == "__main__":
    main()
