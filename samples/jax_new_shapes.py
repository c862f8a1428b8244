# Fault: every batch has another length, and JAX compiles the function again for each shape.
# Fix: pad the batches to one length.
import time

import jax
import jax.numpy as jnp
import numpy as np
from common import parse_slow

slow = parse_slow()
CAPACITY, BATCHES, PASSES, DEPTH = 1 << 25, 7, 150, 2


@jax.jit
def score(batch):
    for _ in range(DEPTH):
        batch = jnp.sin(batch) + 0.5
    return batch


batches = [np.ones(CAPACITY - 1024 * b, dtype=np.float32) for b in range(BATCHES + 1)]
if not slow:
    batches = [np.pad(batch, (0, CAPACITY - len(batch))) for batch in batches]
first, *batches = [jax.device_put(batch) for batch in batches]
score(first).block_until_ready()

start = time.perf_counter()
for batch in batches:
    for _ in range(PASSES):
        result = score(batch)  # blame
    result.block_until_ready()
print(f"seconds={time.perf_counter() - start:.4f}")
