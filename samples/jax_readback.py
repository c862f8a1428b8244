# Fault: float(loss) waits for the GPU in every step, so the host's bookkeeping and the GPU take turns.
# Fix: keep the losses as JAX arrays and read them after the loop.
import time

import jax
import jax.numpy as jnp
from common import parse_slow

slow = parse_slow()
STEPS, DEPTH = 150, 16


@jax.jit
def evaluate(angles):
    for _ in range(DEPTH):
        angles = jnp.sin(angles) + 0.5
    return angles[::4096].max(), angles


angles = jnp.ones(1 << 28)
for _ in range(2):
    loss, angles = evaluate(angles)
    float(loss)

losses = []
start = time.perf_counter()
for _ in range(STEPS):
    loss, angles = evaluate(angles)
    losses.append(float(loss) if slow else loss)  # blame
    time.sleep(0.003)  # bookkeeping that does not need the loss
jax.block_until_ready(losses)
print(f"seconds={time.perf_counter() - start:.4f}")
