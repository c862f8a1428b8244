# Fault: a benchmark stops its clock when the jitted function returns, before its result exists.
# Fix: block_until_ready before reading the stop time. The run takes just as long.
import time

import jax
import jax.numpy as jnp
from common import parse_slow

slow = parse_slow()
TRIALS, DEPTH = 60, 32


@jax.jit
def iterate(angles):
    for _ in range(DEPTH):
        angles = jnp.sin(angles) + 0.5
    return angles


angles = jnp.ones(1 << 28)
for _ in range(2):
    iterate(angles).block_until_ready()

timings = []
start = time.perf_counter()
for _ in range(TRIALS):
    began = time.perf_counter()
    result = iterate(angles)
    if not slow:
        result.block_until_ready()
    timings.append(time.perf_counter() - began)  # blame
    result.block_until_ready()
print(f"reported_ms={1000 * min(timings):.3f}")
print(f"seconds={time.perf_counter() - start:.4f}")
