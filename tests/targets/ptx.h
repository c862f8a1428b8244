// A kernel as PTX text, for targets that load code themselves.
#pragma once

#include <cuda.h>

#include <string>

#include "target.h"

// The kernel takes a counter, and adds `step` to it.
inline std::string counting_ptx(const std::string &name, int step) {
  return ".version 8.0\n.target sm_90\n.address_size 64\n.visible .entry " + name +
         "(.param .u64 counter) {\n.reg .u64 %a;\nld.param.u64 %a, [counter];\n"
         "cvta.to.global.u64 %a, %a;\nred.global.add.u32 [%a], " +
         std::to_string(step) + ";\nret;\n}\n";
}

inline void launch_function(CUfunction function, int *counter, int count, CUstream stream = nullptr) {
  void *arguments[] = {&counter};
  for (int i = 0; i < count; i++)
    CHECK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, arguments, nullptr));
}
