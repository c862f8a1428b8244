"""Keeps each step's loss in a list, and with it the step's activations. With a number, runs so many steps."""

import sys

import torch

model = torch.nn.Sequential(*[torch.nn.Linear(4096, 4096), torch.nn.Tanh()] * 2).cuda()
batch = torch.randn(8192, 4096, device="cuda")
losses = []
for _ in range(int(sys.argv[1]) if sys.argv[1:] else 60):
    loss = model(batch).square().mean()  # blame
    losses.append(loss)
print(f"mean={torch.stack(losses).mean().item():.4f}")
