"""The doctor's trial for Python: one memset, with the CUPTI that this environment's wheels bring."""

import contextlib
import ctypes
import sys
from pathlib import Path

for library in [path for folder in sys.path for path in Path(folder).glob("nvidia/*/lib/libcupti.so*")][:1]:
    with contextlib.suppress(OSError):
        ctypes.CDLL(str(library))

cuda = ctypes.CDLL("libcuda.so.1")
context, memory, size = ctypes.c_void_p(), ctypes.c_uint64(), ctypes.c_size_t(256)
sys.exit(
    cuda.cuInit(0)
    or cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
    or cuda.cuCtxSetCurrent(context)
    or cuda.cuMemAlloc_v2(ctypes.byref(memory), size)
    or cuda.cuMemsetD8_v2(memory, 0, size)
    or cuda.cuCtxSynchronize()
)
