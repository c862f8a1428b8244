# Fault: with dynamic=False, torch.compile compiles the function for each batch length.
# Fix: let the length be dynamic.
import os
import sys
import tempfile
import time

if sys.argv[1:] not in (["slow"], ["fixed"]):
    sys.exit(f"usage: {sys.argv[0]} slow|fixed")
slow = sys.argv[1] == "slow"
cold_cache = tempfile.TemporaryDirectory(prefix="inductor-")
os.environ["TORCHINDUCTOR_CACHE_DIR"] = cold_cache.name
os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"

import torch  # noqa: E402

LONGEST, BATCHES, PASSES = 1 << 27, 6, 100
activate = torch.compile(lambda x: x * torch.sigmoid(x) + 1, dynamic=not slow)
activate(torch.ones(LONGEST, device="cuda"))
torch.cuda.synchronize()

start = time.perf_counter()
for batch in range(1, BATCHES + 1):
    values = torch.ones(LONGEST - 4096 * batch, device="cuda")
    for _ in range(PASSES):
        activate(values)  # blame
    torch.cuda.synchronize()
print(f"seconds={time.perf_counter() - start:.4f}")
