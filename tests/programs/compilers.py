"""Reaches the compilers through dlsym. Usage: compilers.py nvrtc|reload|jit_link LIBRARY..."""

import _ctypes
import sys
from ctypes import CDLL, byref, c_char_p, c_int, c_size_t, c_void_p

PTX = b".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry part() { ret; }\n"
PTX_INPUT = 2


def compile_with(library):
    program, major, minor = c_void_p(), c_int(), c_int()
    assert library.nvrtcCreateProgram(byref(program), b"__global__ void k() {}", b"k.cu", 0, None, None) == 0
    assert library.nvrtcCompileProgram(program, 0, None) == 0  # @compile
    assert library.nvrtcDestroyProgram(byref(program)) == 0
    library.nvrtcVersion(byref(major), byref(minor))
    print(f"{major.value}.{minor.value}")


def nvrtc(*paths):
    for library in [CDLL(path) for path in paths] * 2:
        compile_with(library)


def reload(path):
    for _ in range(2):
        library = CDLL(path)
        compile_with(library)
        _ctypes.dlclose(library._handle)


def jit_link(path):
    library, link = CDLL(path), c_void_p()
    assert library.nvJitLinkCreate(byref(link), 1, (c_char_p * 1)(b"-arch=sm_90")) == 0
    assert library.nvJitLinkAddData(link, PTX_INPUT, PTX, c_size_t(len(PTX) + 1), b"part.ptx") == 0
    assert library.nvJitLinkComplete(link) == 0  # @link
    assert library.nvJitLinkDestroy(byref(link)) == 0


globals()[sys.argv[1]](*sys.argv[2:])
