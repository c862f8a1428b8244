# Fault: the main thread decompresses each chunk, which takes several times longer than the GPU
# needs to process it.
# Fix: threads decompress the chunks ahead of time.
import time
import zlib
from concurrent.futures import ThreadPoolExecutor

import cupy as cp
import numpy as np
from common import BLOCK, GRID, SPIN_SOURCE, parse_slow

slow = parse_slow()
CHUNKS, BYTES = 50, 3 << 20

stored = zlib.compress(np.random.default_rng(0).integers(16, size=BYTES, dtype=np.uint8).tobytes(), 1)
decoders = ThreadPoolExecutor(max_workers=8)
process = cp.RawKernel(SPIN_SOURCE, "spin")
process(GRID, BLOCK, (np.int64(100_000),))
cp.cuda.runtime.deviceSynchronize()


def decode(_chunk):
    return len(zlib.decompress(stored, bufsize=BYTES))  # blame


start = time.perf_counter()
decoded = map(decode, range(CHUNKS)) if slow else decoders.map(decode, range(CHUNKS))
for _ in decoded:  # blame
    process(GRID, BLOCK, (np.int64(6_000_000),))  # blame
cp.cuda.runtime.deviceSynchronize()
print(f"seconds={time.perf_counter() - start:.4f}")
