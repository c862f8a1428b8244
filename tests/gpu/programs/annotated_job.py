"""Trains under NVTX ranges for the seconds that it is given. Preparing a batch is slow, and steps leak."""

import sys
import time

import torch
from torch.cuda import nvtx

net = torch.nn.Sequential(*[torch.nn.Linear(2048, 2048) for _ in range(4)]).cuda().bfloat16()
optimizer = torch.optim.SGD(net.parameters(), lr=1e-4)
data = torch.randn(4096, 2048, device="cuda", dtype=torch.bfloat16)
history = []
end = time.monotonic() + float(sys.argv[1])
with nvtx.range("epoch"):
    while time.monotonic() < end:
        with nvtx.range("prepare"):
            sorted(str(number) for number in range(50_000))  # @slow
        with nvtx.range("train"):
            optimizer.zero_grad()
            output = net(data)
            output.square().mean().backward()
            optimizer.step()
        history.append(output[:1024].detach().clone())  # @leak
print(len(history))
