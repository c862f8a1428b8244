# Fault: each request runs on a new stream that stays alive. CuPy pools memory per stream, so no
# freed block is ever reused and every array costs a cudaMalloc (about 10 GB in all).
# Fix: reuse one stream.
import sys
import time

import cupy as cp
import numpy as np

if sys.argv[1:] not in (["slow"], ["fixed"]):
    sys.exit(f"usage: {sys.argv[0]} slow|fixed")
slow = sys.argv[1] == "slow"
REQUESTS, TILES, PIXELS = 150, 16, 1 << 20

render = cp.RawKernel(
    r"""
extern "C" __global__ void render(float* tile, int pixels, long long ns) {
  long long began, t;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(began));
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < pixels; i += gridDim.x * blockDim.x)
    tile[i] = 0.5f * i;
  do {
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(t));
  } while (t - began < ns);
}""",
    "render",
)


def serve(stream):
    with stream:
        tiles = [cp.empty(PIXELS, dtype=cp.float32) for _ in range(TILES)]  # blame
        for tile in tiles:
            render((132,), (256,), (tile, np.int32(PIXELS), np.int64(100_000)))
        stream.synchronize()


reused = cp.cuda.Stream(non_blocking=True)
serve(reused)
cp.cuda.runtime.deviceSynchronize()

history = []
start = time.perf_counter()
for _ in range(REQUESTS):
    if slow:  # noqa: SIM108
        stream = cp.cuda.Stream(non_blocking=True)  # blame
    else:
        stream = reused
    history.append(stream)
    serve(stream)
cp.cuda.runtime.deviceSynchronize()
seconds = time.perf_counter() - start

print(f"pool_megabytes={cp.get_default_memory_pool().total_bytes() >> 20}")
print(f"seconds={seconds:.4f}")
