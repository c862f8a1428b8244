"""Trains a small residual network under torch.compile."""

import time

import torch
from torch import nn

WIDTH, BLOCKS, BATCH_SIZE, STEPS = 2048, 2, 8192, 200


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)
        )

    def forward(self, x):
        return x + self.layers(x)


def train_step(model, optimizer):
    inputs = torch.randn(BATCH_SIZE, WIDTH, device="cuda")
    with torch.autocast("cuda", dtype=torch.bfloat16):
        loss = nn.functional.mse_loss(model(inputs), inputs.sin())  # blame
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    return loss


def main():
    torch.manual_seed(0)
    model = torch.compile(nn.Sequential(*(Block() for _ in range(BLOCKS))).cuda())
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4)

    for _ in range(3):
        train_step(model, optimizer)
    torch.cuda.synchronize()
    start = time.perf_counter()
    for step in range(STEPS):
        loss = train_step(model, optimizer)
        if step % 50 == 0:
            print(f"step {step}: loss {loss.item():.3f}")
    torch.cuda.synchronize()
    print(f"seconds={time.perf_counter() - start:.4f}")


if __name__ == "__main__":
    main()
