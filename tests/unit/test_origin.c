#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include "analyzer/software/origin.h"

// Last, since it defines `fail` as a macro.
#include <cmocka.h>

#define APP "/home/me/app"
#define PACKAGES "/env/lib/python3.12/site-packages/"
#define TOOLKIT "/usr/local/cuda/bin/../targets/x86_64-linux/include/"

#define DRIVER \
  { .binary = "/usr/lib/x86_64-linux-gnu/libcuda.so.580.65" }
#define BARE(name) \
  { .function = (name), .binary = APP }
#define SOURCE(name, path) \
  { .function = (name), .file = (path), .line = 1, .binary = APP }
#define IN(path, name) \
  { .function = (name), .binary = (path) }
#define PYTHON(path) \
  { .function = "f", .file = (path), .line = 1, .python = true }
#define MODULE(path) \
  { .function = "<module>", .file = (path), .line = 1, .python = true }

enum { FOREIGN = 100 };

// Returns the blamed frame's index, plus FOREIGN where it is only a fallback.
static size_t blame(const char *own, Frame *frames, size_t count) {
  KernelNames kernels = {0};
  kernel_names_add(&kernels, "scale(float*)");
  kernel_names_add(&kernels, "void (anonymous namespace)::apply<main::{lambda(int)#1}>(int)");
  for (size_t i = 0; i < count; i++) frame_identify(&frames[i], &own, own != NULL);
  origins_refine(frames, count, &kernels);
  kernel_names_free(&kernels);
  bool foreign = false;
  size_t index = blame_frame(frames, count, &foreign);
  return index + (foreign ? FOREIGN : 0);
}

#define BLAMES_WITH(own, index, ...) \
  assert_int_equal(blame(own, (Frame[]){__VA_ARGS__}, sizeof((Frame[]){__VA_ARGS__}) / sizeof(Frame)), index)
#define BLAMES(index, ...) BLAMES_WITH(NULL, index, __VA_ARGS__)

static void passes_over_the_static_runtime(void **state) {
  (void)state;
  BLAMES(3, DRIVER, BARE("libcudart_static_1a2b"), BARE("cudaMalloc"), SOURCE("main", "/a.cu"));
  BLAMES(3, DRIVER, BARE(NULL), BARE("cudaMalloc"), BARE("load()"), BARE("main"));
  BLAMES(2, BARE("cudaMalloc"), SOURCE("cudaMalloc<float>", TOOLKIT "cuda_runtime.h"),
         SOURCE("main", "/a.cu"));
  BLAMES(2, BARE("cudaMalloc"), BARE("cudaError cudaMalloc<float>(float**, unsigned long)"), BARE("main"));
  BLAMES(3, DRIVER, BARE(NULL), BARE(STRIPPED_RUNTIME_NAME), BARE(NULL), BARE(NULL));
  BLAMES(1, BARE("cudaMalloc"), BARE("cudaSetUp(int)"), BARE("main"));
}

static void a_toolkits_headers_are_not_the_users_wherever_they_lie(void **state) {
  (void)state;
  BLAMES(1, SOURCE("nvJitLinkComplete", "/home/me/sdk/nvJitLink.h"), SOURCE("main", "/a.cu"));
  BLAMES(1, SOURCE("nvtxRangePushA", "third_party/nvtxImplCore.h"), SOURCE("main", "/a.cu"));
  BLAMES(1, SOURCE("run", "/home/me/.deps/nvidia/cu13/include/new.h"), SOURCE("main", "/a.cu"));
  BLAMES(0, SOURCE("upload", "/home/me/include/cuda_helpers.h"), SOURCE("main", "/a.cu"));
}

static void passes_over_stubs_and_the_kernels_wrapper(void **state) {
  (void)state;
  BLAMES(2, SOURCE("__device_stub__Z5scalePf(float*)", "/tmp/t.cudafe1.stub.c"),
         SOURCE("scale(float*)", "/a.cu"), SOURCE("main", "/a.cu"));
  BLAMES(2, SOURCE("__device_stub__ZL5scalePf", "/tmp/t.cudafe1.stub.c"), SOURCE("scale", "/a.cu"),
         SOURCE("main", "/a.cu"));
  BLAMES(2, BARE("libcudart_static_1a2b"), BARE("scale(float*)"), BARE("main"));
  BLAMES(2, BARE("__device_stub__Z5otherv()"), BARE("other()"), BARE("main"));
  BLAMES(2, BARE("cudaLaunchKernel"), BARE("void apply<__nv_dl_wrapper_t<x> >(int)"), BARE("main"));
  BLAMES(2, BARE("libcudart_static_1a2b"), BARE("void apply<__nv_dl_wrapper_t<x> >(int)"), BARE("main"));
}

static void keeps_a_host_function_that_shares_a_kernels_name(void **state) {
  (void)state;
  BLAMES(1, BARE("__device_stub__Z5scalePf(float*)"), SOURCE("scale(Matrix&)", "/a.cu"),
         SOURCE("main", "/a.cu"));
  BLAMES(1, BARE("cudaMalloc"), SOURCE("scale", "/a.cu"), SOURCE("main", "/a.cu"));
  BLAMES(2, BARE("__device_stub__Z5scalePf"), SOURCE("scale", "/a.cu"), SOURCE("scale", "/a.cu"));
}

static void passes_over_headers_and_libraries(void **state) {
  (void)state;
  BLAMES(3, BARE("cudaFree"), SOURCE("free", TOOLKIT "cccl/thrust/system/cuda/memory.h"),
         SOURCE("~vector", "/usr/include/c++/12/bits/stl_vector.h"), SOURCE("main", "/a.cu"));
  BLAMES(3, BARE("cudaFree"), BARE("std::pair<a, b> thrust::v2::sort<int (*)(int)>(int)"),
         BARE("std::thread::run()"), BARE("main"));
  BLAMES(2, DRIVER, IN("/opt/x/libcublas.so.13", "cublasCreate_v2"), BARE("main"));
  BLAMES(2, BARE("cudaMalloc"), BARE("linked_statically"), SOURCE("main", "/a.cu"));
  BLAMES(1, DRIVER, IN("/home/me/libsolver.so", "solve()"), BARE("main"));
  BLAMES(1, DRIVER, IN("/usr/bin/tool", "main"), IN("/lib/libc.so.6", "__libc_start_main"));
}

static void blames_python_where_there_is_python(void **state) {
  (void)state;
  BLAMES(4, IN(PACKAGES "torch/lib/libtorch_cuda.so", "at::add"), IN("/usr/bin/python3.12", "_PyEval"),
         PYTHON(PACKAGES "torch/nn.py"), PYTHON("/usr/lib/python3.12/contextlib.py"), PYTHON("/train.py"));
  BLAMES(1, SOURCE("extension", "/ext.cu"), PYTHON("/train.py"));
  BLAMES(0, SOURCE("extension", "/ext.cu"), PYTHON(PACKAGES "vllm/run.py"));
  BLAMES(2, PYTHON("/usr/lib/python3/dist-packages/cupy/x.py"), PYTHON("<frozen runpy>"), PYTHON("train.py"));
}

static void passes_over_generated_code(void **state) {
  (void)state;
  BLAMES(3, PYTHON("/tmp/torchinductor_me/ab/cab.py"), PYTHON("<eval_with_key>.3"), PYTHON("<string>"),
         PYTHON("/train.py"));
  BLAMES(1, PYTHON("/cache/ab/cabcdefghijklmnopqrstuvwxyz234567abcdefghijklmnopqrs.py"), PYTHON("/train.py"));
}

static void blames_cells_and_command_line_scripts(void **state) {
  (void)state;
  BLAMES(0, PYTHON("/tmp/ipykernel_7/123.py"), PYTHON(PACKAGES "IPython/core.py"));
  BLAMES(0, PYTHON("<ipython-input-3-ab>"), PYTHON(PACKAGES "IPython/core.py"));
  BLAMES(1, PYTHON(PACKAGES "transformers/x.py"), MODULE("<string>"));
}

static void blames_the_package_above_the_framework_where_all_is_installed(void **state) {
  (void)state;
  BLAMES(1, PYTHON(PACKAGES "torch/nn.py"), PYTHON(PACKAGES "torchvision/resnet.py"),
         MODULE("/env/bin/serve"));
  BLAMES(0, PYTHON(PACKAGES "vllm/run.py"), PYTHON("/usr/lib/python3.12/multiprocessing/spawn.py"),
         MODULE("<string>"));
  BLAMES_WITH("my-app", 1, PYTHON(PACKAGES "vllm/run.py"), PYTHON(PACKAGES "my_app/cli.py"), PYTHON("/a.py"));
  BLAMES_WITH("my", 1, PYTHON(PACKAGES "my_app/cli.py"), PYTHON("/a.py"));
  BLAMES_WITH("solver", 0, IN("/usr/lib/libsolver.so.1", "solve()"), BARE("main"));
}

static void a_frameworks_own_thread_is_foreign(void **state) {
  (void)state;
  BLAMES(FOREIGN + 1, DRIVER, IN("/src/pytorch/libtorch_cuda.so", "at::mm"),
         IN("/lib/libc.so.6", "start_thread"));
  BLAMES(FOREIGN + 0, PYTHON(PACKAGES "torch/autograd/function.py"));
  BLAMES(FOREIGN + 0, DRIVER);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(passes_over_the_static_runtime),
      cmocka_unit_test(a_toolkits_headers_are_not_the_users_wherever_they_lie),
      cmocka_unit_test(passes_over_stubs_and_the_kernels_wrapper),
      cmocka_unit_test(keeps_a_host_function_that_shares_a_kernels_name),
      cmocka_unit_test(passes_over_headers_and_libraries),
      cmocka_unit_test(blames_python_where_there_is_python),
      cmocka_unit_test(passes_over_generated_code),
      cmocka_unit_test(blames_cells_and_command_line_scripts),
      cmocka_unit_test(blames_the_package_above_the_framework_where_all_is_installed),
      cmocka_unit_test(a_frameworks_own_thread_is_foreign),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
