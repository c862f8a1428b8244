// The real NVRTC and nvJitLink, linked, and the simulated driver's module loads.
#include <nvJitLink.h>
#include <nvrtc.h>

#include "tests/programs/program.h"

static const char *const OPTIONS[] = {"--std=c++17", "-DUNUSED=1"};

// Returns the PTX, or NULL.
static char *compile(const char *name, const char *source) {
  nvrtcProgram program;
  size_t bytes;
  char *ptx = NULL;
  CHECK(nvrtcCreateProgram(&program, source, name, 0, NULL, NULL));
  if (nvrtcCompileProgram(program, 2, OPTIONS) == NVRTC_SUCCESS) {  // @compile
    CHECK(nvrtcGetPTXSize(program, &bytes));
    CHECK(nvrtcGetPTX(program, ptx = malloc(bytes)));
  }
  CHECK(nvrtcDestroyProgram(&program));
  return ptx;
}

static void nvrtc(void) {
  free(compile("two.cu", "__global__ void scale(float *x) { *x *= 2; }"));
  free(compile("three.cu", "__global__ void scale(float *x) { *x *= 3; }"));
  free(compile("broken.cu", "#include \"absent.h\"\n"));
}

static void huge_source(void) {
  char *source = calloc(MB + 1, 1);
  memset(source, '\n', MB);
  free(compile(NULL, source));
  free(source);
}

static void jit_link(void) {
  char *ptx = compile("part.cu", "extern \"C\" __global__ void part() {}");
  nvJitLinkHandle link;
  CHECK(nvJitLinkCreate(&link, 1, (const char *[]){"-arch=sm_90"}));
  CHECK(nvJitLinkAddData(link, NVJITLINK_INPUT_PTX, ptx, strlen(ptx) + 1, "part.ptx"));
  CHECK(nvJitLinkComplete(link));  // @link
  CHECK(nvJitLinkDestroy(&link));
  free(ptx);
}

static void modules(void) {
  char first[] = ".version 8.0\n.target sm_80\n.entry k() { mov.u32 %r, 11; }";
  char second[] = ".version 8.0\n.target sm_80\n.entry k() { mov.u32 %r, 12; }";
  CUmodule module;
  CUlibrary library;
  CUlinkState link;
  void *cubin;
  use_device(0);
  CHECK(cuModuleLoadData(&module, first));  // @load-ptx
  CHECK(cuLibraryLoadData(&library, second, NULL, NULL, 0, NULL, NULL, 0));
  EXPECT(CUDA_ERROR_INVALID_IMAGE, cuModuleLoadData(&module, "no image"));
  EXPECT(CUDA_ERROR_FILE_NOT_FOUND, cuModuleLoad(&module, "absent.cubin"));
  CHECK(cuLinkCreate(0, NULL, NULL, &link));
  CHECK(cuLinkAddData(link, CU_JIT_INPUT_PTX, first, sizeof first, "k.ptx", 0, NULL, NULL));
  CHECK(cuLinkComplete(link, &cubin, NULL));
  CHECK(cuLinkDestroy(link));
}

SCENARIOS(SCENARIO(nvrtc), SCENARIO(huge_source), SCENARIO(jit_link), SCENARIO(modules))
