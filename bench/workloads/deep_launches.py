"""Launches from the bottom of a Python stack, on the simulated driver. Usage: deep_launches.py COUNT"""

import sys
from ctypes import CDLL, addressof, byref, c_long, c_void_p

DEPTH = 12
cuda = CDLL("libcuda.so.1")
context, module, kernel, duration = c_void_p(), c_void_p(), c_void_p(), c_long(1)
arguments = (c_void_p * 1)(addressof(duration))


class Layer:
    """Calling an object goes through C, as a PyTorch module's call does, so both stacks are deep."""

    def __init__(self, depth):
        self.inner = Layer(depth - 1) if depth > 1 else None

    def __call__(self):
        if self.inner:
            return self.inner()
        return cuda.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, arguments, None)


cuda.cuInit(0)
cuda.cuDevicePrimaryCtxRetain(byref(context), 0)
cuda.cuCtxSetCurrent(context)
cuda.cuModuleLoadData(byref(module), b"\x7fELF\x02\x01".ljust(64, b"\0"))
cuda.cuModuleGetFunction(byref(kernel), module, b"step")
model = Layer(DEPTH)
failed = any(model() for _ in range(int(sys.argv[1])))
sys.exit(failed or cuda.cuCtxSynchronize())
