# Fault: a benchmark stops its clock when the jitted function returns, before its result exists.
# Fix: block_until_ready before reading the stop time. The run takes just as long.
import time

import jax
import jax.numpy as jnp
import numpy as np
from common import parse_slow

slow = parse_slow()
TRIALS = 50


@jax.jit
def spectrum(frequencies, times):
    return jnp.sin(frequencies[:, None] * times[None, :]).sum(axis=1)


frequencies = jax.device_put(np.linspace(0, 9, 2048, dtype=np.float32))
times = jax.device_put(np.linspace(0, 1, 1 << 22, dtype=np.float32))
for _ in range(2):
    spectrum(frequencies, times).block_until_ready()

timings = []
start = time.perf_counter()
for _ in range(TRIALS):
    began = time.perf_counter()
    result = spectrum(frequencies, times)
    if not slow:
        result.block_until_ready()
    timings.append(time.perf_counter() - began)  # blame
    result.block_until_ready()
print(f"reported_ms={1000 * min(timings):.3f}")
print(f"seconds={time.perf_counter() - start:.4f}")
