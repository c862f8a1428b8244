"""Times a tiny PyTorch operation, a launch-bound training step and a GPU-bound one."""

import argparse
import contextlib
import statistics
import time

import torch

WARM_UP_ROUNDS = 3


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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--profiler", choices=["plain", "stacks"], help="run under torch.profiler")
    profiler = parser.parse_args().profiler

    torch.manual_seed(0)
    small, large, x = trainer(128, 4, 32), trainer(1024, 32, 512), torch.zeros(16, device="cuda")

    def thousand_adds():
        for _ in range(1000):
            x.add_(1)

    with torch.profiler.profile(with_stack=profiler == "stacks") if profiler else contextlib.nullcontext():
        print(f"add_us={median_ms(thousand_adds, 60):.3f}")
        print(f"launch_bound_ms={median_ms(small, 60):.3f}")
        print(f"gpu_bound_ms={median_ms(large, 7):.3f}", flush=True)


if __name__ == "__main__":
    main()
