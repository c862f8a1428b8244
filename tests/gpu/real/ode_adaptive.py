"""Fits a neural ODE to spirals with torchdiffeq's adaptive solver dopri5.

With `fixed` it uses rk4 on the output grid, which gives other numbers.
"""

import sys
import time

import torch
from torch import nn
from torchdiffeq import odeint

fixed = "fixed" in sys.argv[1:]
gpu = torch.cuda.is_available()
device = "cuda" if gpu else "cpu"
iterations = 30 if gpu else 3
torch.manual_seed(0)

times = torch.linspace(0, 2, 10)
rotation = torch.tensor([[-0.1, 2.0], [-2.0, -0.1]])
starts = torch.randn(4096, 2)
paths = torch.stack([starts @ torch.linalg.matrix_exp(rotation * t) for t in times]).to(device)
times = times.to(device)


class Field(nn.Module):
    def __init__(self):
        super().__init__()
        self.net = nn.Sequential(nn.Linear(2, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, 2))
        self.evaluations = 0

    def forward(self, t, y):
        self.evaluations += 1
        return self.net(y)


field = Field().to(device)
optimizer = torch.optim.Adam(field.parameters(), lr=1e-2)
solver = {"method": "rk4"} if fixed else {"method": "dopri5", "rtol": 1e-5, "atol": 1e-6}

start = time.perf_counter()
for iteration in range(iterations):
    target = paths[:, torch.randint(4096, (256,), device=device)]
    loss = (odeint(field, target[0], times, **solver) - target).abs().mean()  # blame
    optimizer.zero_grad()
    loss.backward()  # blame
    optimizer.step()
    if iteration % 10 == 0:
        print(f"iteration {iteration}: loss {loss.item():.3f}")
if gpu:
    torch.cuda.synchronize()
seconds = time.perf_counter() - start
print(field.evaluations, "evaluations")
print(f"seconds={seconds:.3f}")
