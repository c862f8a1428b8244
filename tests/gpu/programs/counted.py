"""Runs a framework's work between two marker kernels. Usage: counted.py FRAMEWORK [profile]

With `profile` it prints how many kernels the framework's own profiler saw between the markers.
"""

import sys
import tempfile
from pathlib import Path

MARKER = 'extern "C" __global__ void marker() {}'
STEPS = 20


def torch_steps(compiled):
    import torch
    from torch import nn

    net = nn.Sequential(
        nn.Conv2d(8, 16, 3), nn.BatchNorm2d(16), nn.GELU(), nn.Flatten(), nn.Linear(14400, 64)
    ).cuda()
    optimizer = torch.optim.AdamW(net.parameters())
    model = torch.compile(net) if compiled else net
    images = torch.randn(16, 8, 32, 32, device="cuda")

    def step():
        optimizer.zero_grad()
        torch.fft.rfft(model(images)).abs().mean().backward()
        optimizer.step()
        torch.cuda.synchronize()

    return step


def cupy_steps():
    import cupy as cp

    def step():
        x = cp.random.rand(256, 256, dtype=cp.float32)
        float(cp.sort(cp.abs(cp.fft.fft(x @ x)), axis=None).sum())

    return step


def jax_steps():
    import jax
    import jax.numpy as jnp

    gradient, x = jax.jit(jax.grad(lambda x: jnp.tanh(x @ x).sum())), jnp.ones((256, 256))
    return lambda: gradient(x).block_until_ready()


def seen_by_torch(work):
    import torch

    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        work()
    events = [event for event in profiler.events() if event.device_type.name == "CUDA"]
    return [(event.time_range.start, event.name) for event in events]


def seen_by_jax(work):
    import jax

    with tempfile.TemporaryDirectory() as folder:
        with jax.profiler.trace(folder):
            work()
        profile = jax.profiler.ProfileData.from_file(str(next(Path(folder).rglob("*.xplane.pb"))))
    lines = [line for plane in profile.planes if "GPU" in plane.name for line in plane.lines]
    return [(event.start_ns, event.name) for line in lines if "Stream" in line.name for event in line.events]


FRAMEWORKS = {
    "torch": (lambda: torch_steps(compiled=False), seen_by_torch),
    "torch.compile": (lambda: torch_steps(compiled=True), seen_by_torch),
    "cupy": (cupy_steps, seen_by_torch),
    "jax": (jax_steps, seen_by_jax),
}


def main():
    import cupy as cp

    make_step, seen_by_profiler = FRAMEWORKS[sys.argv[1]]
    step, marker = make_step(), cp.RawKernel(MARKER, "marker")

    def mark():
        cp.cuda.runtime.deviceSynchronize()
        marker((1,), (1,), ())
        cp.cuda.runtime.deviceSynchronize()

    def work():
        # A profiler may miss kernels at the edges of its window, so a step lies outside each marker.
        for index in range(STEPS + 2):
            if index in (1, STEPS + 1):
                mark()
            step()

    for _ in range(3):  # tuning and compiling launch other kernels in each run
        step()
    if sys.argv[2:] != ["profile"]:
        return work()
    names = [name for _, name in sorted(seen_by_profiler(work)) if not name.startswith(("Memcpy", "Memset"))]
    first, last = (index for index, name in enumerate(names) if name == "marker")
    print(f"kernels={last - first - 1}")


if __name__ == "__main__":
    main()
