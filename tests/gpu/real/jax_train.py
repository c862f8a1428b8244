"""Trains a multilayer perceptron in JAX on random batches from the host."""

import time

import jax
import jax.numpy as jnp
import numpy as np

FEATURES, WIDTH, LAYERS, BATCH_SIZE, BATCHES, STEPS = 256, 4096, 4, 4096, 8, 300


def predict(weights, inputs):
    for weight in weights[:-1]:
        inputs = jax.nn.relu(inputs @ weight)
    return inputs @ weights[-1]


@jax.jit
def train_step(weights, inputs, targets):
    loss, gradients = jax.value_and_grad(lambda w: jnp.mean((predict(w, inputs) - targets) ** 2))(weights)
    return jax.tree.map(lambda weight, gradient: weight - 0.01 * gradient, weights, gradients), loss


def main():
    random = np.random.default_rng(0)
    sizes = [FEATURES, *[WIDTH] * LAYERS, FEATURES]
    weights = [
        jnp.asarray(random.standard_normal((rows, columns), np.float32) * rows**-0.5)
        for rows, columns in zip(sizes, sizes[1:])
    ]
    inputs = random.standard_normal((BATCHES, BATCH_SIZE, FEATURES), np.float32)
    targets = np.sin(inputs)

    weights, _ = jax.block_until_ready(train_step(weights, inputs[0], targets[0]))  # blame
    start = time.perf_counter()
    for step in range(STEPS):
        weights, loss = train_step(weights, inputs[step % BATCHES], targets[step % BATCHES])
        if step % 100 == 0:
            print(f"step {step}: loss {loss:.3f}")
    jax.block_until_ready(weights)
    print(f"seconds={time.perf_counter() - start:.4f}")


if __name__ == "__main__":
    main()
