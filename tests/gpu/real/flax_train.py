"""Trains a residual perceptron with Flax NNX and optax under nnx.jit.

With `fixed` it splits the model once, and passes its donated state through jax.jit.
"""

import sys
import time
from functools import partial

import jax
import numpy as np
import optax
from flax import nnx

fixed = "fixed" in sys.argv[1:]
width, steps = (512, 800) if jax.default_backend() == "gpu" else (32, 20)
rng = np.random.default_rng(0)
inputs = rng.standard_normal((20000, width), dtype=np.float32)
labels = inputs[:, :10].argmax(1).astype(np.int32)


class Block(nnx.Module):
    def __init__(self, rngs):
        self.norm = nnx.LayerNorm(width, rngs=rngs)
        self.linear = nnx.Linear(width, width, rngs=rngs)

    def __call__(self, x):
        return x + nnx.gelu(self.linear(self.norm(x)))


rngs = nnx.Rngs(0)
model = nnx.Sequential(*[Block(rngs) for _ in range(6)], nnx.Linear(width, 10, rngs=rngs))
optimizer = nnx.Optimizer(
    model, optax.chain(optax.clip_by_global_norm(1.0), optax.adamw(1e-3)), wrt=nnx.Param
)


def train_step(model, optimizer, x, y):
    loss, grads = nnx.value_and_grad(
        lambda m: optax.softmax_cross_entropy_with_integer_labels(m(x), y).mean()
    )(model)
    optimizer.update(model, grads)
    return loss


nnx_step = nnx.jit(train_step)
graph, state = nnx.split((model, optimizer))


@partial(jax.jit, donate_argnums=0)
def pure_step(state, x, y):
    model, optimizer = nnx.merge(graph, state)
    loss = train_step(model, optimizer, x, y)
    return nnx.state((model, optimizer)), loss


start = time.perf_counter()
for step in range(steps):
    rows = rng.integers(len(inputs), size=256)
    if fixed:
        state, loss = pure_step(state, inputs[rows], labels[rows])
    else:
        loss = nnx_step(model, optimizer, inputs[rows], labels[rows])  # blame
    if step % 100 == 0:
        print(f"step {step}: loss {float(loss):.3f} at {time.perf_counter() - start:.2f} s")
loss.block_until_ready()
print(f"seconds={time.perf_counter() - start:.3f}")
