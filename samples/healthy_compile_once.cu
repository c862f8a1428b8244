// No fault: three different kernels are compiled once each, then do a lot of work. Both variants
// do the same.
#include "filter_kernel.h"

int main(int argc, char **argv) {
  parse_slow(argc, argv);
  FilterRunner runner;

  double start = now();
  for (std::string formula : {"sinf(x)", "x / (1 + fabsf(x))", "x > 0 ? logf(x + x * x) : expf(x)"}) {
    std::string source = "__device__ float shape(float x) { return " + formula + "; }" + FILTER_SOURCE;
    nvrtcProgram program;
    CHECK(nvrtcCreateProgram(&program, source.c_str(), "filter.cu", 0, nullptr, nullptr));
    CHECK(nvrtcCompileProgram(program, 2, FILTER_OPTIONS));
    runner.load(take_cubin(program));
    for (int image = 0; image < 30; image++) runner.run(10 * MS);
  }
  printf("seconds=%.4f\n", now() - start);
}
