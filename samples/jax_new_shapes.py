# Fault: every batch has another length, and JAX compiles the function again for each shape.
# Fix: pad the batches to one length.
import time

import jax
import jax.numpy as jnp
import numpy as np
from common import parse_slow

slow = parse_slow()
CAPACITY, BATCHES, PASSES = 2048, 7, 4


@jax.jit
def score(batch, table):
    return jnp.sin(batch[:, None] * table[None, :]).sum(axis=1)


table = jax.device_put(np.linspace(0, 1, 1 << 22, dtype=np.float32))
batches = [np.ones(CAPACITY - 8 * b, dtype=np.float32) for b in range(BATCHES + 1)]
if not slow:
    batches = [np.pad(batch, (0, CAPACITY - len(batch))) for batch in batches]
first, *batches = [jax.device_put(batch) for batch in batches]
score(first, table).block_until_ready()

start = time.perf_counter()
for batch in batches:
    for _ in range(PASSES):
        result = score(batch, table)  # blame
    result.block_until_ready()
print(f"seconds={time.perf_counter() - start:.4f}")
