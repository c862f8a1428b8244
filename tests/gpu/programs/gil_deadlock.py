"""A host function needs the GIL, whose holder waits for the host function."""

import sys
from ctypes import CFUNCTYPE, PyDLL, byref, c_void_p

cuda = PyDLL("libcuda.so.1")  # keeps the GIL during its calls
context = c_void_p()
assert (
    cuda.cuInit(0) == cuda.cuDevicePrimaryCtxRetain(byref(context), 0) == cuda.cuCtxSetCurrent(context) == 0
)
function = CFUNCTYPE(None, c_void_p)(print)
sys.setswitchinterval(1000)
print("waiting", flush=True)
cuda.cuLaunchHostFunc(None, function, None)  # @enqueue
cuda.cuStreamSynchronize(None)  # @wait
