// Fault: every query links the same PTX again with nvJitLink.
// Fix: link once and keep the module.
#include <nvJitLink.h>
#include "filter_kernel.h"

constexpr int QUERIES = 20;

static std::string compile_to_ptx() {
  std::string source =
      "__device__ float shape(float x) { return sinf(x) + tanf(3 * x) + powf(x, 1.5f); }" + FILTER_SOURCE;
  nvrtcProgram program;
  CHECK(nvrtcCreateProgram(&program, source.c_str(), "filter.cu", 0, nullptr, nullptr));
  CHECK(nvrtcCompileProgram(program, 2, FILTER_OPTIONS));
  size_t size;
  CHECK(nvrtcGetPTXSize(program, &size));
  std::string ptx(size, '\0');
  CHECK(nvrtcGetPTX(program, ptx.data()));
  CHECK(nvrtcDestroyProgram(&program));
  return ptx;
}

static std::string link_ptx(const std::string &ptx) {
  const char *options[] = {"-arch=sm_90", "-no-cache"};
  nvJitLinkHandle linker;
  CHECK(nvJitLinkCreate(&linker, 2, options));
  CHECK(nvJitLinkAddData(linker, NVJITLINK_INPUT_PTX, ptx.data(), ptx.size(), "filter"));  // blame
  CHECK(nvJitLinkComplete(linker));                                                        // blame
  size_t size;
  CHECK(nvJitLinkGetLinkedCubinSize(linker, &size));
  std::string cubin(size, '\0');
  CHECK(nvJitLinkGetLinkedCubin(linker, cubin.data()));
  CHECK(nvJitLinkDestroy(&linker));
  return cubin;
}

int main(int argc, char **argv) {
  bool slow = parse_slow(argc, argv);
  FilterRunner runner;
  std::string ptx = compile_to_ptx();
  runner.load(link_ptx(ptx));
  runner.run(100 * US);

  double start = now();
  for (int query = 0; query < QUERIES; query++) {
    if (slow) runner.load(link_ptx(ptx));  // blame
    runner.run(10 * MS);
  }
  printf("seconds=%.4f\n", now() - start);
}
