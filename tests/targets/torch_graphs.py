# Three kernels warm up on a side stream. Two are then captured in a PyTorch CUDA graph that is replayed
# 50 times: 103 in all.
import torch
from torch.cuda.jiterator import _create_jit_fn

marker = _create_jit_fn("template <typename T> T marker(T x) { return x + T(1); }")

x = torch.zeros(1024, device="cuda")
side = torch.cuda.Stream()
side.wait_stream(torch.cuda.current_stream())
with torch.cuda.stream(side):
    for _ in range(3):
        x.copy_(marker(x))
torch.cuda.current_stream().wait_stream(side)

graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    x.copy_(marker(marker(x)))
for _ in range(50):
    graph.replay()
print("result", x[0].item())
