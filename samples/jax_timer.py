# Fault: JAX returns before its result is ready, so the timer measures only the dispatch.
# Fix: wait for the result. The run takes just as long.
import sys
import time

import jax
import jax.numpy as jnp

if sys.argv[1:] not in (["slow"], ["fixed"]):
    sys.exit(f"usage: {sys.argv[0]} slow|fixed")
slow = sys.argv[1] == "slow"

energy = jax.jit(lambda x: jnp.sin(x[:, None] * jnp.arange(1 << 20)).sum(axis=1))
signal = jnp.ones(8192)
energy(signal).block_until_ready()

timings = []
start = time.perf_counter()
for _ in range(12):
    began = time.time()
    result = energy(signal)
    if not slow:
        result.block_until_ready()
    timings.append(time.time() - began)  # blame
result.block_until_ready()
print(f"fastest={min(timings):.6f}\nseconds={time.perf_counter() - start:.4f}")
