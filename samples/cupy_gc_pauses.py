# Fault: a server with a large, long-lived heap stops now and then for a full garbage collection.
# Fix: gc.freeze() after start-up takes that heap out of the collector's sight.
import collections
import gc
import time

import cupy as cp
from common import parse_slow

slow = parse_slow()
REQUESTS = 500

gc.disable()
routes = [[[i]] for i in range(400_000)]  # start-up state, never garbage
gc.enable()
weights = cp.full((4096, 4096), 1 / 4096, dtype=cp.float32)
recent = collections.deque(maxlen=8)


def serve(request):
    answer = weights @ weights  # blame
    recent.append([[request, token] for token in range(4000)])  # blame
    return float(answer[0, 0])  # blame


for request in range(10):
    serve(request)
gc.collect()
if not slow:
    gc.freeze()

start = time.perf_counter()
for request in range(REQUESTS):
    serve(request)
print(f"seconds={time.perf_counter() - start:.4f}")
