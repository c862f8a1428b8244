# Fault: a metrics thread encodes JSON without pause, so the launching thread waits for the GIL after each
# operator.
# Fix: the metrics thread rests between its rounds.
import json
import threading
import time

import torch
from common import parse_slow

slow = parse_slow()
STEPS = 12

model = torch.nn.Sequential(*[torch.nn.Linear(4096, 4096) for _ in range(24)]).cuda().bfloat16()
batch = torch.randn(16384, 4096, device="cuda", dtype=torch.bfloat16)
history = [{"step": number, "loss": 1 / (number + 1)} for number in range(300)]


def publish():
    while True:
        json.dumps(history, indent=1)  # blame
        if not slow:
            time.sleep(0.5)


@torch.no_grad()
def run(steps):
    for _ in range(steps):
        model(batch)
    torch.cuda.synchronize()


run(3)
threading.Thread(target=publish, daemon=True).start()
start = time.perf_counter()
run(STEPS)
print(f"seconds={time.perf_counter() - start:.4f}")
