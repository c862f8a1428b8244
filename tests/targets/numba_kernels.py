# Numba compiles a kernel through NVVM and launches it 25 times on a stream of its own.
import numpy as np
from numba import cuda

# numba-cuda uses this name, which NumPy 2.5 no longer has.
vars(np).setdefault("row_stack", np.vstack)


@cuda.jit
def marker(counter):
    cuda.atomic.add(counter, 0, 1)


stream = cuda.stream()
counter = cuda.to_device(np.zeros(1, np.int32), stream)
for _ in range(25):
    marker[1, 1, stream](counter)
stream.synchronize()
print("result", counter.copy_to_host()[0])
