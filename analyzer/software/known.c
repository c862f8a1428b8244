// All that cuwhy knows of each library and framework. To teach it another, add an entry.
#include "analyzer/software/known.h"

#include <fnmatch.h>
#include <stddef.h>

#define SIGNS(...) ((const Sign[]){__VA_ARGS__, {0}})
#define OPERATORS(...) ((const OperatorSign[]){__VA_ARGS__, {0}})
#define KERNELS(...) ((const KernelSign[]){__VA_ARGS__, {0}})

// One of NVIDIA's libraries, whose functions and files begin with the prefix.
#define HANDLE_LIBRARY(title, prefix, its_handle)                              \
  .name = (title), .traits = TRAIT_CLOSED, .binaries = LIST("lib" prefix "*"), \
  .exports = LIST(prefix "[A-Z]*"), .handle = (its_handle)
#define LIFETIME_SIGNS(prefix, verb) \
  {prefix verb "*", TRAIT_HANDLE_LIFETIME}, { prefix "[A-Z]*" verb "*", TRAIT_HANDLE_LIFETIME }
#define HANDLE_SIGNS(prefix) \
  LIFETIME_SIGNS(prefix, "Create"), LIFETIME_SIGNS(prefix, "Destroy"), LIFETIME_SIGNS(prefix, "Plan")
#define PLAIN_HANDLE_LIBRARY(title, prefix, its_handle) \
  { HANDLE_LIBRARY(title, prefix, its_handle), .signs = SIGNS(HANDLE_SIGNS(prefix)) }

// clang-format off
const Software KNOWN_SOFTWARE[] = {
    {"Python",
     .files = LIST("<frozen *", "<timeit-src>", "*/lib/python3*", "*/lib64/python3*"),
     .signs = SIGNS({"<frozen importlib*", TRAIT_IMPORTING},
                    {"*/timeit.py", TRAIT_TIMING},
                    {"<timeit-src>", TRAIT_TIMING},
                    {"*/contextlib.py", TRAIT_WRAPPING},
                    {"*/multiprocessing/*", TRAIT_SPAWNING},
                    {"*/multiprocessing/pool.py", TRAIT_DELEGATING},
                    {"*/concurrent/futures/_base.py", TRAIT_DELEGATING},
                    {"*/subprocess.py", TRAIT_DELEGATING})},

    {"PyTorch", TOOLKIT_PYTORCH, TRAIT_FRAMEWORK,
     .packages = LIST("torch/*", "functorch/*"),
     .binaries = LIST("libtorch*", "libc10*"),
     .exports = LIST("at::*", "c10::*"),
     .operators = OPERATORS({IN_FUNCTION, "at::_ops::", "::call", "aten::"},
                            {IN_FUNCTION, "torch::autograd::generated::", "::apply", ""},
                            {IN_FUNCTION, "torch::autograd::AccumulateGrad", "::apply", "AccumulateGrad"}),
     .overloads = LIST("_[A-Z]*", "_dim", "_dim_*", "_self", "_self_*", "_out", "_int", "_dtype", "_dtype_layout",
                       "_device", "_other", "_default", "_vec", "_stable", "_start*", "_padding", "_correction"),
     .signs = SIGNS({"*empty_cache*", TRAIT_EMPTIES_CACHE},
                    {"*emptyCache*", TRAIT_EMPTIES_CACHE},
                    {"*release_cached_blocks*", TRAIT_EMPTIES_CACHE},
                    {"*try_plans*", TRAIT_TUNING},
                    {"torch::autograd::*Engine::thread_init*", TRAIT_WORKER | TRAIT_BACKWARD},
                    {"*/torch/_dynamo/convert_frame.py", TRAIT_COMPILING},
                    {"*/torch/cuda/graphs.py", TRAIT_GRAPH_CAPTURE},
                    {"*/torch/utils/data/*", TRAIT_LOADING},
                    {"*/torch/autograd/graph.py", TRAIT_BACKWARD},
                    {"*/torch/autograd/__init__.py", TRAIT_BACKWARD},
                    {"*/torch/optim/*", TRAIT_OPTIMIZER}),
     .kernels = KERNELS({"*at::native::vectorized_elementwise_kernel<*", KERNEL_LIBRARY, CONVENTION_OUTPUT_FIRST},
                        {"*at::native::unrolled_elementwise_kernel<*", KERNEL_LIBRARY, CONVENTION_OUTPUT_FIRST},
                        // A fill has only one operand.
                        {"*at::native::elementwise_kernel<*FillFunctor*", .flags = KERNEL_LIBRARY | KERNEL_LOOSE_STRUCTS},
                        {"*at::native::elementwise_kernel<*", KERNEL_LIBRARY, CONVENTION_OPERANDS_AT_END},
                        {"*at::native::reduce_kernel<*", KERNEL_LIBRARY, CONVENTION_REDUCTION},
                        {"*at::native::*", .flags = KERNEL_LIBRARY | KERNEL_LOOSE_STRUCTS},
                        {"*at::*", .flags = KERNEL_LIBRARY},
                        {"*at_cuda_detail::*", .flags = KERNEL_LIBRARY})},
    {"torch.compile", TOOLKIT_INDUCTOR, TRAIT_DELEGATING,
     .packages = LIST("torch/_inductor/*"),
     .signs = SIGNS({"*_bench*", TRAIT_TUNING}, {"*autotune_*", TRAIT_TUNING})},
    {"Triton", TOOLKIT_TRITON, TRAIT_FRAMEWORK,
     .packages = LIST("triton/*"),
     .signs = SIGNS({"*_bench*", TRAIT_TUNING})},
    {"Triton's launcher", .binaries = LIST("__triton_launcher*")},
    {"CuPy", TOOLKIT_CUPY, TRAIT_FRAMEWORK,
     .packages = LIST("cupy/*", "cupyx/*", "cupy_backends/*"),
     .signs = SIGNS({"*free_all_blocks*", TRAIT_EMPTIES_CACHE}),
     .kernels = KERNELS({"cupy_*", 0, CONVENTION_OUTPUT_LAST}),
     .operators = OPERATORS({IN_KERNEL, "cupy_", "__", "cupy."}),
     .python_operators = "cupy."},
    {"cupyx.scipy", .traits = TRAIT_ALGORITHMS, .packages = LIST("cupyx/scipy/*/linalg/*", "cupyx/scipy/signal/*")},
    {"JAX", TOOLKIT_JAX, TRAIT_FRAMEWORK | TRAIT_CLOSED,
     .packages = LIST("jax/*", "jaxlib/*", "jax_plugins/*", "jax_cuda*"),
     .signs = SIGNS({"*backend_compile*", TRAIT_COMPILING | TRAIT_DELEGATING}, {"*Autotun*", TRAIT_TUNING}),
     .operators = OPERATORS({IN_RANGE, "hlo_module=jit_", ",", "jit "}),
     .nvtx_domain = "TSL"},
    {"Warp", TOOLKIT_WARP, TRAIT_FRAMEWORK, .packages = LIST("warp/*")},
    {"Numba", TOOLKIT_NUMBA, TRAIT_FRAMEWORK, .packages = LIST("numba/*", "numba_cuda/*")},
    {"TensorFlow", .traits = TRAIT_FRAMEWORK | TRAIT_CLOSED,
     .packages = LIST("tensorflow/*", "keras/*"),
     .binaries = LIST("libtensorflow*"),
     .signs = SIGNS({"*/tensorflow/python/data/*", TRAIT_LOADING})},
    {"CUDA Python", .traits = TRAIT_FRAMEWORK, .packages = LIST("cuda/*", "nvidia/*", "pycuda/*")},
    {"NumPy", .traits = TRAIT_FRAMEWORK, .packages = LIST("numpy/*")},
    {"cuwhy", .traits = TRAIT_FRAMEWORK, .packages = LIST("cuwhy/*")},
    {"a data loader", .traits = TRAIT_LOADING,
     .packages = LIST("grain/*", "nvidia/dali/*", "torchdata/*", "*dataloader*", "*data_loader*")},

    {"Thrust", TOOLKIT_THRUST,
     .scopes = LIST("thrust::*"),
     .kernels = KERNELS({"*thrust::*", .flags = KERNEL_LIBRARY})},
    {"CUB",
     .scopes = LIST("cub::*", "cuda::std::*", "cuda::__*"),
     .kernels = KERNELS({"*cub::*", .flags = KERNEL_LIBRARY}),
     .nvtx_domain = "CCCL"},
    {"CUTLASS", .scopes = LIST("cutlass::*"), .kernels = KERNELS({"*cutlass*", .flags = KERNEL_LIBRARY})},
    {"Kokkos", .scopes = LIST("Kokkos::*")},
    {"RAJA", .scopes = LIST("RAJA::*")},
    {"a C++ library", .exports = LIST("pybind11::*", "boost::*")},

    PLAIN_HANDLE_LIBRARY("cuBLAS", "cublas", "handle"),
    PLAIN_HANDLE_LIBRARY("cuFFT", "cufft", "plan"),
    PLAIN_HANDLE_LIBRARY("cuSOLVER", "cusolver", "handle"),
    PLAIN_HANDLE_LIBRARY("cuSPARSE", "cusparse", "handle"),
    PLAIN_HANDLE_LIBRARY("cuRAND", "curand", "generator"),
    PLAIN_HANDLE_LIBRARY("cuTENSOR", "cutensor", "handle"),
    PLAIN_HANDLE_LIBRARY("nvJPEG", "nvjpeg", "handle"),
    PLAIN_HANDLE_LIBRARY("cuDSS", "cudss", "handle"),
    {HANDLE_LIBRARY("cuDNN", "cudnn", "handle"),
     .signs = SIGNS(HANDLE_SIGNS("cudnn")),
     .kernels = KERNELS({"*cudnn*", .flags = KERNEL_LIBRARY})},
    {HANDLE_LIBRARY("NCCL", "nccl", "communicator"),
     .signs = SIGNS(HANDLE_SIGNS("nccl"), {"ncclCommInit*", TRAIT_HANDLE_LIFETIME}),
     .kernels = KERNELS({"nccl*", .flags = KERNEL_COLLECTIVE}),
     .nvtx_domain = "NCCL"},
    {"an NVIDIA library", .traits = TRAIT_CLOSED, .binaries = LIST("libcufile*", "libnpp*", "libnvinfer*", "libnvshmem*")},
    {"ONNX Runtime", .traits = TRAIT_CLOSED, .packages = LIST("onnxruntime/*"), .binaries = LIST("libonnxruntime*")},
    {"MPI", .traits = TRAIT_CLOSED, .binaries = LIST("libmpi.*", "libmpi_*", "libuc[mpst][._]*")},
    {0},
};
// clang-format on

bool matches_any(const char *text, Patterns patterns) {
  for (; text && patterns && *patterns; patterns++) {
    // Most patterns fail at their first letter, which is far quicker to see here.
    bool may_match = **patterns == *text || **patterns == '*' || **patterns == '[';
    if (may_match && !fnmatch(*patterns, text, 0)) return true;
  }
  return false;
}
