"""Trains attention layers on batches that are padded to their own length.

The faulty release compiles its rotary kernel anew for each length.
"""

import os
import tempfile
import time

import torch

gpu = torch.cuda.is_available()
cache = tempfile.TemporaryDirectory()  # a first run: nothing is compiled yet
os.environ.update(TRITON_CACHE_DIR=cache.name, TRITON_INTERPRET="0" if gpu else "1")
from liger_kernel.ops.rope import LigerRopeFunction  # noqa: E402

device, dtype, batch, heads, depth, base = (
    ("cuda", torch.bfloat16, 8, 16, 12, 2048) if gpu else ("cpu", torch.float32, 1, 2, 1, 16)
)
torch.manual_seed(0)
layers = torch.nn.ModuleList(torch.nn.Linear(heads * 128, heads * 384) for _ in range(depth)).to(
    device, dtype
)
optimizer = torch.optim.SGD(layers.parameters(), lr=1e-4)
angles = torch.outer(torch.arange(4096.0), 10000 ** -torch.linspace(0, 1, 64)).repeat(1, 2)[None]
cos, sin = angles.cos().to(device, dtype), angles.sin().to(device, dtype)


def train(lengths):
    for n in lengths:
        x = torch.randn(batch, n, heads * 128, device=device, dtype=dtype)
        for layer in layers:
            q, k, v = (
                part.contiguous().transpose(1, 2) for part in layer(x).view(batch, n, 3, heads, 128).unbind(2)
            )
            q, k = LigerRopeFunction.apply(q, k, cos[:, :n], sin[:, :n])  # blame
            x = x + torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(
                1, 2
            ).flatten(2)
        loss = x.float().square().mean()
        optimizer.zero_grad()
        loss.backward()  # blame
        optimizer.step()
    return loss.item()  # waits for the GPU


torch.backends.cuda.enable_cudnn_sdp(False)  # cuDNN would build a plan of its own for each length
train([base, base])
start = time.perf_counter()
print(f"loss {train(range(base - 16, base - 176, -16) if gpu else [8, 12]):.3f}")
print(f"seconds={time.perf_counter() - start:.4f}")
