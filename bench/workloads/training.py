"""Times a tiny PyTorch operation, a launch-bound training step and a GPU-bound one.

With --socket it stays alive, and measures once for each line that it receives.
"""

import argparse
import contextlib
import itertools
import json
import os
import socket
import statistics
import time

import torch

WARM_UP_ROUNDS = 3
GPU_BOUND_PERIOD = 4  # that step is long and steady, so it needs fewer turns


def median_ms(step, rounds):
    times = []
    for _ in range(WARM_UP_ROUNDS + rounds):
        start = time.perf_counter()
        step()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times[WARM_UP_ROUNDS:]) * 1e3


def trainer(width, batch, length):
    layer = torch.nn.TransformerEncoderLayer(width, 8, 4 * width, batch_first=True)
    net = torch.nn.TransformerEncoder(layer, 6, enable_nested_tensor=False).cuda().bfloat16()
    optimizer = torch.optim.AdamW(net.parameters())
    x = torch.randn(batch, length, width, device="cuda", dtype=torch.bfloat16)

    def step():
        optimizer.zero_grad()
        net(x).float().square().mean().backward()
        optimizer.step()

    step()
    return step


def keep_to_one_core():
    """Pins the main thread and autograd's, which take turns, and leaves a tracer's threads free.

    Otherwise a step's time depends by 10% or more on how far apart their two cores happen to lie.
    """
    core = {max(os.sched_getaffinity(0))}
    leaf = torch.ones(1, device="cuda", requires_grad=True)
    leaf.register_hook(lambda _: os.sched_setaffinity(0, core))
    (2 * leaf).sum().backward()
    os.sched_setaffinity(0, core)


def take_turns(path, measure):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(path)
        with connection.makefile() as requests:
            for _ in requests:
                connection.sendall(json.dumps(measure()).encode() + b"\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--profiler", choices=["plain", "stacks"], help="run under torch.profiler")
    parser.add_argument("--socket", metavar="PATH")
    parser.add_argument("--steps", type=int, default=60, help="timed steps in a measurement")
    args = parser.parse_args()

    torch.manual_seed(0)
    small, large, x = trainer(128, 4, 32), trainer(1024, 32, 512), torch.zeros(16, device="cuda")
    torch.cuda.synchronize()

    def thousand_adds():
        for _ in range(1000):
            x.add_(1)

    turns = itertools.count()

    def measure():
        figures = {
            "add_us": median_ms(thousand_adds, args.steps),
            "launch_bound_ms": median_ms(small, args.steps),
        }
        if next(turns) % GPU_BOUND_PERIOD == 0:
            figures["gpu_bound_ms"] = median_ms(large, max(3, args.steps * 7 // 60))
        return figures

    profiler = args.profiler and torch.profiler.profile(with_stack=args.profiler == "stacks")
    with profiler or contextlib.nullcontext():
        keep_to_one_core()
        if args.socket:
            take_turns(args.socket, measure)
        else:
            print(*(f"{name}={value:.3f}" for name, value in measure().items()), sep="\n", flush=True)
        if profiler:
            os._exit(0)  # it would digest its events for far longer than the measurement took


if __name__ == "__main__":
    main()
