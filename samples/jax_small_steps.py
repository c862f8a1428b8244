# Fault: Python dispatches each tiny step on its own.
# Fix: run the loop under one jax.jit.
import time

import jax
import jax.numpy as jnp
from common import parse_slow

slow = parse_slow()
STEPS = 10_000


@jax.jit
def step(state):
    return jnp.sin(state) + 0.5


@jax.jit
def all_steps(state):
    return jax.lax.fori_loop(0, STEPS, lambda _, value: jnp.sin(value) + 0.5, state, unroll=20)


state = jnp.ones(4096)
(step if slow else all_steps)(state).block_until_ready()

start = time.perf_counter()
if slow:
    for _ in range(STEPS):
        state = step(state)  # blame
else:
    state = all_steps(state)
state.block_until_ready()
print(f"seconds={time.perf_counter() - start:.4f}")
