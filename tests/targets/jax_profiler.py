# Runs JAX's profiler around a matrix product and prints whether it saw the GPU work. XLA names its own
# kernels, so the markers come from CuPy: five before, during and after the profile.
import os
import tempfile
from pathlib import Path

import cupy as cp
import jax
import jax.numpy as jnp

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

count = cp.zeros(1, cp.int32)
marker = cp.RawKernel('extern "C" __global__ void marker(int *n) { atomicAdd(n, 1); }', "marker")
x = jnp.ones((256, 256))


def step():
    for _ in range(5):
        marker((1,), (1,), (count,))
    print("kernels", count.get()[0], "product", float((x @ x)[0, 0]))


step()
with tempfile.TemporaryDirectory() as folder:
    with jax.profiler.trace(folder):
        step()
    profile = jax.profiler.ProfileData.from_file(str(next(Path(folder).rglob("*.xplane.pb"))))
lines = [line for plane in profile.planes if "GPU" in plane.name for line in plane.lines]
print("JAX's profiler saw", sum("marker" in event.name for line in lines for event in line.events), "of 5")
step()
