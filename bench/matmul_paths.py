#!/usr/bin/env python3
"""Measures the speed-ups that the slow-matmul opportunities assume. It needs PyTorch and a GPU."""

import torch
from common import markdown_table

SIZES = (1024, 2048, 4096, 8192)
REPEATS = 10


def milliseconds(size: int, dtype: torch.dtype, extra: int = 0, precision: str = "highest") -> float:
    torch.set_float32_matmul_precision(precision)
    matrix = torch.randn(size + extra, size + extra, device="cuda", dtype=dtype)
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    matrix @ matrix
    start.record()
    for _ in range(REPEATS):
        matrix @ matrix
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) / REPEATS


def row(size: int) -> list[str]:
    ratios = [milliseconds(size, torch.float32) / milliseconds(size, torch.float32, precision="high")]
    ratios += [
        milliseconds(size, torch.bfloat16, extra) / milliseconds(size, torch.bfloat16) for extra in (1, 2, 4)
    ]
    return [f"{size:,}", *(f"{ratio:.1f}" for ratio in ratios)]


if __name__ == "__main__":
    print(torch.cuda.get_device_name())
    header = ["size", "float32 against TF32", "bfloat16, 1 more", "2 more", "4 more"]
    print(markdown_table(header, [row(size) for size in SIZES]))
