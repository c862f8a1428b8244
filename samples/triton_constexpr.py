# Fault: a length that changes with every batch is passed as tl.constexpr, so each new value
# compiles a new kernel.
# Fix: pass the length as a run-time argument.
import os
import sys
import tempfile
import time

if sys.argv[1:] not in (["slow"], ["fixed"]):
    sys.exit(f"usage: {sys.argv[0]} slow|fixed")
slow = sys.argv[1] == "slow"
cold_cache = tempfile.TemporaryDirectory(prefix="triton-")
os.environ["TRITON_CACHE_DIR"] = cold_cache.name

import torch  # noqa: E402
import triton  # noqa: E402
import triton.language as tl  # noqa: E402


@triton.jit
def softsign_constant_n(x_ptr, y_ptr, n: tl.constexpr, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + offsets, mask=offsets < n)
    tl.store(y_ptr + offsets, x / (1.0 + tl.abs(x)), mask=offsets < n)


@triton.jit
def softsign_runtime_n(x_ptr, y_ptr, n, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + offsets, mask=offsets < n)
    tl.store(y_ptr + offsets, x / (1.0 + tl.abs(x)), mask=offsets < n)


CAPACITY, TILE, BATCHES, PASSES = 1 << 28, 1024, 10, 25
values = torch.randn(CAPACITY, device="cuda")
results = torch.empty_like(values)
softsign_constant_n[(CAPACITY // TILE,)](values, results, CAPACITY, TILE)
softsign_runtime_n[(CAPACITY // TILE,)](values, results, CAPACITY, TILE)
torch.cuda.synchronize()

start = time.perf_counter()
for batch in range(1, BATCHES + 1):
    length = CAPACITY - 1600 * batch  # divisible by 16, like the warm-up value
    grid = (triton.cdiv(length, TILE),)
    for _ in range(PASSES):
        if slow:
            softsign_constant_n[grid](values, results, length, TILE)  # blame
        else:
            softsign_runtime_n[grid](values, results, length, TILE)
    torch.cuda.synchronize()
print(f"seconds={time.perf_counter() - start:.4f}")
