// Fault: the program learns which headers a kernel needs by compiling it, adding the header that
// was missed, and trying again.
// Fix: pass all the headers to the first compile.
#include <vector>
#include "filter_kernel.h"

constexpr size_t HEADERS = 64;

static std::string header_name(size_t index) { return "unit" + std::to_string(index) + ".h"; }

static std::string compile(const std::string &source, size_t headers_known) {
  for (;; headers_known++) {
    std::vector<std::string> names;
    for (size_t h = 0; h < headers_known; h++) names.push_back(header_name(h));
    std::vector<const char *> name_pointers, texts(headers_known, "#pragma once\n");
    for (const std::string &name : names) name_pointers.push_back(name.c_str());
    nvrtcProgram program;
    CHECK(nvrtcCreateProgram(&program, source.c_str(), "filter.cu", headers_known, texts.data(),
                             name_pointers.data()));
    nvrtcResult result = nvrtcCompileProgram(program, 2, FILTER_OPTIONS);  // blame
    if (result == NVRTC_SUCCESS) return take_cubin(program);
    if (headers_known == HEADERS) CHECK(result);
    CHECK(nvrtcDestroyProgram(&program));
  }
}

int main(int argc, char **argv) {
  bool slow = parse_slow(argc, argv);
  FilterRunner runner;
  std::string source;
  for (size_t h = 0; h < HEADERS; h++) source += "#include \"" + header_name(h) + "\"\n";
  source += "__device__ float shape(float x) { return sinf(x); }" + FILTER_SOURCE;

  double start = now();
  runner.load(compile(source, slow ? 0 : HEADERS));  // blame
  for (int image = 0; image < 25; image++) runner.run(10 * MS);
  printf("seconds=%.4f\n", now() - start);
}
