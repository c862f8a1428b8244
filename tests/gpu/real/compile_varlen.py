"""Scores batches of varying length with a transformer block under torch.compile.

With `fixed` it passes dynamic=True, and so compiles once.
"""

import random
import sys
import time

import torch
import torch.nn.functional as F
from torch import nn

fixed = "fixed" in sys.argv[1:]
gpu = torch.cuda.is_available()
device = "cuda" if gpu else "cpu"
width, documents = (1024, 32 * 600 + 20) if gpu else (128, 32 * 3 + 20)
random.seed(0)
torch.manual_seed(0)


class Scorer(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(8000, width)
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))
        self.head = nn.Linear(width, 8)

    def forward(self, tokens):
        x = self.embed(tokens)
        q, k, v = self.qkv(self.norm1(x)).unflatten(-1, (3, width // 64, 64)).permute(2, 0, 3, 1, 4)
        x = x + self.out(F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2))
        x = x + self.mlp(self.norm2(x))
        return self.head(x[:, -1])


model = Scorer().to(device, torch.bfloat16 if gpu else torch.float32).eval()
model = torch.compile(model, dynamic=True if fixed else None)
# Lengths differ from batch to batch, and the last batch is smaller, as from a loader that buckets by length.
batches = [
    torch.randint(8000, (min(32, documents - i), 64 * random.randint(3, 8))) for i in range(0, documents, 32)
]

start = time.perf_counter()
with torch.no_grad():
    classes = torch.cat([model(tokens.to(device)).argmax(-1) for tokens in batches]).cpu()  # blame
if gpu:
    torch.cuda.synchronize()
seconds = time.perf_counter() - start
print(len(classes), "documents,", torch._dynamo.utils.counters["stats"]["unique_graphs"], "graphs compiled")
print(f"seconds={seconds:.3f}")
