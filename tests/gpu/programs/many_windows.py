"""Works under one framework for some seconds, and checks its results all the while."""

import sys
import threading
import time

kind, seconds = sys.argv[1], float(sys.argv[2])


def torch_graphs():
    import torch

    x, made = torch.ones(256, 256, device="cuda"), 0
    eager_until = time.monotonic() + seconds / 5
    while time.monotonic() < eager_until:
        assert (x @ x)[0, 0].item() == 256
    stop = time.monotonic() + seconds
    while time.monotonic() < stop:
        made += 1
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            y = (x @ x + made).relu().clone()
        # A window lasts seven turns of the outer loop, so those must be short.
        for _ in range(500):
            graph.replay()
            assert (y + 1)[0, 0].item() == 257 + made


def torch_threads():
    import torch

    failures = []

    def work(stop):
        net = torch.nn.Linear(64, 64, bias=False).cuda()
        torch.nn.init.ones_(net.weight)
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda.synchronize()
            while time.monotonic() < stop:
                total = net(torch.ones(8, 64).cuda()).sum()
                total.backward()
                if total.item() != 8 * 64 * 64:
                    failures.append(total)

    torch.zeros(1, device="cuda")
    threads = [threading.Thread(target=work, args=[time.monotonic() + seconds]) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert not failures


def jax_steps():
    import jax
    import jax.numpy as jnp
    import numpy as np

    @jax.jit
    def step(x):
        for _ in range(8):
            x = jnp.tanh(x @ x.T) @ x / x.shape[0]
            x = x / x.max()
        return x

    stop, size = time.monotonic() + seconds, 56
    while time.monotonic() < stop:
        size += 8
        for _ in range(3000):
            assert abs(float(step(jnp.asarray(np.ones((size, size), "float32")))[0, 0]) - 1) < 1e-2


{"graphs": torch_graphs, "threads": torch_threads, "jax": jax_steps}[kind]()
print("done")
