# Fault: cudnn.benchmark is on while each image has its own size, so every step searches for algorithms.
# Fix: pad the images to one size.
import itertools
import time

import torch
from common import parse_slow

slow = parse_slow()
STEPS = 25

torch.backends.cudnn.benchmark = True
layers = [torch.nn.Conv2d(width, 2 * width, 3, stride=2, padding=1) for width in (32, 64, 128)]
model = torch.nn.Sequential(*layers).cuda().half()
pixels = torch.randn(16, 32, 512, 512, device="cuda").half()
sides = itertools.count(400, 2) if slow else itertools.repeat(512)


@torch.no_grad()
def run(steps):
    for side in itertools.islice(sides, steps):
        model(pixels[:, :, :side, :side].contiguous())  # blame
    torch.cuda.synchronize()


run(3)
start = time.perf_counter()
run(STEPS)
print(f"seconds={time.perf_counter() - start:.4f}")
