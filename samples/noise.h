// Repeatable noise in [-1, 1).
#pragma once

__device__ inline float noise(unsigned index, unsigned seed) {
  unsigned h = (index + seed * 0x9e3779b9u) * 0x85ebca6bu;
  h = (h ^ h >> 15) * 0xc2b2ae35u;
  return ((h ^ h >> 13) >> 8) / 8388608.0f - 1.0f;
}
