# A process group of one starts NCCL, with its threads and streams, and reduces between 12 kernels.
import torch
import torch.distributed as dist
from torch.cuda.jiterator import _create_jit_fn

marker = _create_jit_fn("template <typename T> T marker(T x) { return x + T(1); }")

dist.init_process_group("nccl", store=dist.HashStore(), rank=0, world_size=1)
x = torch.zeros(1024, device="cuda")
for _ in range(12):
    x = marker(x)
    dist.all_reduce(x, dist.ReduceOp.AVG)
print("result", x[0].item())
dist.destroy_process_group()
