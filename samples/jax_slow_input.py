# Fault: each batch takes 12 ms to fetch, on the thread that feeds the GPU.
# Fix: other threads fetch the batches ahead of time.
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np

if sys.argv[1:] not in (["slow"], ["fixed"]):
    sys.exit(f"usage: {sys.argv[0]} slow|fixed")
slow = sys.argv[1] == "slow"
SIZE, LAYERS, STEPS = 8192, 3, 120

weight = jnp.full((SIZE, SIZE), 1 / SIZE, dtype=jnp.bfloat16)


@jax.jit
def infer(weight, scales):
    hidden = weight * scales.astype(jnp.bfloat16)
    for _ in range(LAYERS):
        hidden = hidden @ weight
    return hidden.sum()


def fetch(step):
    time.sleep(0.012)  # blame
    return np.full(SIZE, step, dtype=np.float32)


infer(weight, fetch(0)).block_until_ready()
start = time.perf_counter()
batches = (map if slow else ThreadPoolExecutor(max_workers=6).map)(fetch, range(STEPS))
for batch in batches:
    total = infer(weight, batch)  # blame
total.block_until_ready()
print(f"seconds={time.perf_counter() - start:.4f}")
