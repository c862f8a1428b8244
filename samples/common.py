"""Helpers shared by the Python samples."""

import sys

# A kernel that keeps the GPU busy for `ns` nanoseconds, and its grid and block.
GRID, BLOCK = (132,), (128,)
SPIN_SOURCE = r"""
extern "C" __global__ void spin(long long ns) {
  long long began, t;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(began));
  do {
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(t));
  } while (t - began < ns);
}"""


def parse_slow():
    if sys.argv[1:] not in (["slow"], ["fixed"]):
        sys.exit(f"usage: {sys.argv[0]} slow|fixed")
    return sys.argv[1] == "slow"
