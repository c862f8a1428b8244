# Fault: every batch has another length, so XLA compiles the function for each.
# Fix: pad the batches to one length.
import sys
import time

import jax
import jax.numpy as jnp
import numpy as np

if sys.argv[1:] not in (["slow"], ["fixed"]):
    sys.exit(f"usage: {sys.argv[0]} slow|fixed")
slow = sys.argv[1] == "slow"
LONGEST, BATCHES, PASSES = 1024, 8, 20


@jax.jit
def energy(signal):
    waves = jnp.sin(signal[:, None] * jnp.arange(1 << 18))
    return jnp.tanh(waves).sum(axis=1)


energy(np.ones(LONGEST, np.float32)).block_until_ready()

start = time.perf_counter()
for batch in range(1, BATCHES + 1):
    signal = np.ones(LONGEST - batch if slow else LONGEST, np.float32)
    for _ in range(PASSES):
        result = energy(signal)  # blame
    result.block_until_ready()
print(f"seconds={time.perf_counter() - start:.4f}")
