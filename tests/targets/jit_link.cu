// Links a kernel with nvJitLink and with the driver's own linker, and runs each ten times. A link of broken
// input must fail as it always does.
#include <nvJitLink.h>

#include "ptx.h"

static void run_image(const void *image, int *counter) {
  CUmodule module;
  CUfunction function;
  CHECK(cuModuleLoadData(&module, image));
  CHECK(cuModuleGetFunction(&function, module, "marker_linked"));
  launch_function(function, counter, 10);
}

// Returns an empty image where the link failed.
static std::string link_with_library(const std::string &ptx) {
  const char *options[] = {"-arch=sm_90"};
  nvJitLinkHandle linker;
  CHECK(nvJitLinkCreate(&linker, 1, options));
  nvJitLinkResult result =
      nvJitLinkAddData(linker, NVJITLINK_INPUT_PTX, ptx.c_str(), ptx.size() + 1, "input");
  if (result == NVJITLINK_SUCCESS) result = nvJitLinkComplete(linker);
  printf("nvJitLink: %d\n", result);
  std::string image;
  if (result == NVJITLINK_SUCCESS) {
    size_t size;
    CHECK(nvJitLinkGetLinkedCubinSize(linker, &size));
    image.resize(size);
    CHECK(nvJitLinkGetLinkedCubin(linker, image.data()));
  }
  CHECK(nvJitLinkDestroy(&linker));
  return image;
}

static void link_with_driver(std::string ptx, int *counter) {
  CUlinkState linker;
  void *image;
  size_t size;
  CHECK(cuLinkCreate(0, nullptr, nullptr, &linker));
  CHECK(cuLinkAddData(linker, CU_JIT_INPUT_PTX, ptx.data(), ptx.size() + 1, "input", 0, nullptr, nullptr));
  CHECK(cuLinkComplete(linker, &image, &size));
  run_image(image, counter);
  CHECK(cuLinkDestroy(linker));
}

int main() {
  int *counter = new_counter();
  run_image(link_with_library(counting_ptx("marker_linked", 1)).data(), counter);
  link_with_library(counting_ptx("not a name", 1));
  link_with_driver(counting_ptx("marker_linked", 100), counter);
  print_counter("sum", counter);
}
