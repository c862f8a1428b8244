"""XLA builds a graph from this step's many small kernels, and first launches it soon after an upload."""

import os

import jax
import jax.numpy as jnp

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
SIDE, LAYERS, STEPS = 256, 12, 20


def layer(values):
    centered = values - values.mean(axis=0)
    spread = values.std(axis=1, keepdims=True)
    return jnp.tanh(centered / (spread + 1)).T


@jax.jit
def step(values):
    for _ in range(LAYERS):
        values = layer(values)
    return values


state = jnp.arange(SIDE * SIDE, dtype=jnp.float32).reshape(SIDE, SIDE)
for _ in range(STEPS):
    state = step(state)
print(f"finite={str(bool(jnp.isfinite(state).all())).lower()}")
