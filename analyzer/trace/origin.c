#include "analyzer/trace/origin.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "analyzer/util/text.h"

// Lists of shell patterns, in which * also matches a slash.
#define PATTERNS(name, ...) static const char *const name[] = {__VA_ARGS__, NULL}

PATTERNS(cuda_binaries, "libcuda.so*", "libcudart*", "libcupti*", "libnvidia-*", "libnvrtc*",
         "libnvJitLink*");
PATTERNS(system_binaries, "libc.so*", "libc-2.*", "ld-*.so*", "libm.so*", "libdl[.-]*", "librt[.-]*",
         "libpthread*", "libstdc++*", "libc++*", "libgcc_s*", "libgomp*", "libomp*", "libiomp*", "libffi*",
         "lib[atl]san*", "linux-vdso*", "libcuwhy*", "libpython*", "python", "python[0-9]*", "_ctypes.*");
PATTERNS(library_binaries, "libcublas*", "libcudnn*", "libcufft*", "libcufile*", "libcurand*", "libcusolver*",
         "libcusparse*", "libcutensor*", "libnccl*", "libnpp*", "libnvinfer*", "libnvjpeg*", "libnvshmem*",
         "libtorch*", "libc10*", "libtensorflow*", "libonnxruntime*", "libmpi.*", "libmpi_*",
         "libuc[mpst][._]*", "__triton_launcher*");
PATTERNS(installed_places, "*/site-packages/*", "*/dist-packages/*", "/usr/lib*", "/lib/*", "/lib64/*",
         "/usr/local/lib*", "/usr/local/include/*", "/opt/nvidia/*", "*/cuda/include/*", "*/cuda/lib*",
         "*/cuda-[0-9]*/*include/*", "*/cuda-[0-9]*/lib*", "*/targets/*-linux/*", "*conda*/envs/*",
         "*mamba*/envs/*", "*conda/lib/*", "*conda3/lib/*", "*forge3/lib/*", "*/.pixi/envs/*",
         "*/opt/spack/*", "/nix/store/*", "*/_deps/*", "*/vcpkg_installed/*", "*/.conan*/*",
         "*/.cargo/registry/*", "*/thrust/detail/*", "*/thrust/system/*", "*/cub/device/*", "*/libcudacxx/*",
         "*/include/cutlass/*", "*/nvidia/cu[0-9]*/include/*");
PATTERNS(generated_places, "*/torchinductor_*", "*/torch_compile_cache/*", "*/.triton/*", "*/.cupy/*");
PATTERNS(cuda_sources, "cuda.h", "cuda_runtime.h", "cuda_runtime_api.h", "host_runtime.h",
         "device_functions.h", "nvrtc.h", "nvJitLink.h", "nvToolsExt*.h", "nvtxImpl*.h", "nvtx3.hpp",
         "*.cudafe1.stub.c");
PATTERNS(system_sources, "/usr/include/*", "/usr/lib/gcc/*", "*/include/c++/*", "*/sysroot/usr/include/*");
PATTERNS(cuda_functions, "*__device_stub_*", "__cuda[A-Zr]*", "__sti____cuda*", "libcudart_static_*",
         STRIPPED_RUNTIME_NAME);
PATTERNS(library_scopes, "thrust::*", "cub::*", "cuda::std::*", "cuda::__*", "cutlass::*", "Kokkos::*",
         "RAJA::*");
PATTERNS(library_scopes_without_source, "at::*", "c10::*", "pybind11::*", "boost::*", "cublas[A-Z]*",
         "cufft[A-Z]*");
PATTERNS(system_scopes, "std::*", "__gnu_cxx::*", "_start", "__libc_*");
PATTERNS(interactive_sources, "<ipython-input-*", "<stdin>*", "<python-input-*", "<console>", "<input>",
         "<command-*");
PATTERNS(python_system_sources, "<frozen *", "*/lib/python3*/*", "*/lib64/python3*/*");
PATTERNS(python_packages, "*/site-packages/*", "*/dist-packages/*");
// Packages that run GPU work or the program on another's behalf, so that their caller is of more use.
PATTERNS(frameworks, "torch", "functorch", "triton", "cupy", "cupyx", "cupy_backends", "jax", "jaxlib",
         "numba", "numba_cuda", "cuda", "nvidia", "pycuda", "tensorflow", "keras", "warp", "numpy", "cuwhy");

static bool matches(const char *text, const char *const *patterns) {
  for (; text && *patterns; patterns++)
    if (!fnmatch(*patterns, text, 0)) return true;
  return false;
}

enum { MAX_IDENTIFIER = 256 };

typedef struct {
  char scoped[MAX_IDENTIFIER];  // without return type, template arguments or parameters
  bool has_parameters;
  bool is_template;
} Name;

static Name parse_name(const char *function) {
  static const char anonymous[] = "(anonymous namespace)::";
  Name name = {0};
  size_t length = 0;
  int depth = 0;
  for (const char *at = function ? function : ""; *at && !name.has_parameters; at++) {
    if (*at == '(' && starts_with(at, anonymous))
      at += strlen(anonymous) - 1;
    else if (*at == '<')
      depth++, name.is_template = true;
    else if (*at == '>')
      depth -= depth > 0;
    else if (depth)
      continue;
    else if (*at == '(')
      name.has_parameters = true;
    else if (*at == ' ')
      length = 0;
    else if (length + 1 < MAX_IDENTIFIER)
      name.scoped[length++] = *at;
  }
  name.scoped[length] = '\0';
  return name;
}

static const char *unscoped(const Name *name) {
  const char *colon = strrchr(name->scoped, ':');
  return colon ? colon + 1 : name->scoped;
}

void kernel_names_add(KernelNames *kernels, const char *name) {
  Name parsed = parse_name(name);
  strings_add(&kernels->full, name);
  strings_add(&kernels->plain, unscoped(&parsed));
}

void kernel_names_free(KernelNames *kernels) {
  strings_free(&kernels->full);
  strings_free(&kernels->plain);
}

// Returns what follows site-packages/ or dist-packages/, or NULL.
static const char *within_packages(const char *path) {
  const char *inside = NULL;
  for (const char *at = path; at && (at = strstr(at, "-packages/")); at++) inside = at + strlen("-packages/");
  return inside;
}

static bool names_package(const char *text, const char *package) {
  for (; *package; text++, package++) {
    bool same = tolower((unsigned char)*text) == tolower((unsigned char)*package);
    if (!same && !(*package == '.' && *text == '/') && !(*package == '-' && *text == '_')) return false;
  }
  return !*text || *text == '/' || *text == '.';
}

// A package is a Python name such as vllm.worker, a native library's name, or an absolute folder.
static bool is_in_package(const char *path, const char *package) {
  if (!path || !*package) return false;
  if (*package == '/') return starts_with(path, package);
  const char *inside = within_packages(path);
  const char *name = path_name(path);
  return (inside && names_package(inside, package)) ||
         (starts_with(name, "lib") && (names_package(name, package) || names_package(name + 3, package)));
}

// torch.compile names its files by a hash, in a folder that the user may choose.
static bool is_generated(const char *path) {
  enum { HASHED_NAME_LENGTH = 52 };
  const char *name = path_name(path);
  return *path == '<' || matches(path, generated_places) ||
         (*name == 'c' && strspn(name, "abcdefghijklmnopqrstuvwxyz234567") == HASHED_NAME_LENGTH);
}

// The scripts that pip writes into an environment's bin/.
static bool is_entry_script(const Frame *frame) {
  const char *name = path_name(frame->file);
  return !strchr(name, '.') && name - frame->file >= 5 && starts_with(name - 5, "/bin/") && frame->function &&
         !strcmp(frame->function, "<module>");
}

static Origin python_origin(const Frame *frame) {
  if (!frame->file) return ORIGIN_LIBRARY;
  if (matches(frame->file, interactive_sources)) return ORIGIN_USER;
  if (matches(frame->file, python_packages)) return ORIGIN_LIBRARY;
  if (matches(frame->file, python_system_sources) || is_entry_script(frame)) return ORIGIN_SYSTEM;
  return is_generated(frame->file) ? ORIGIN_LIBRARY : ORIGIN_USER;
}

static bool is_runtime_entry(const Frame *frame) {
  const char *name = frame->function;
  // The runtime's functions have C names, so that a user's cudaCheck(int) is not one of them.
  return name && !frame->file && starts_with(name, "cuda") && isupper((unsigned char)name[4]) &&
         !strchr(name, '(');
}

static bool is_runtime_code(const Frame *frame, const Name *name) {
  if (frame->file && matches(path_name(frame->file), cuda_sources)) return true;
  // The header's templates, where they have no debug info and were not inlined.
  bool header_template = !frame->file && name->is_template && !fnmatch("cuda[A-Z]*", name->scoped, 0);
  return header_template || is_runtime_entry(frame) || starts_with(name->scoped, "cudart::") ||
         matches(frame->function, cuda_functions);
}

static Origin binary_origin(const char *path) {
  if (!path) return ORIGIN_LIBRARY;
  const char *name = path_name(path);
  if (matches(name, cuda_binaries)) return ORIGIN_CUDA;
  if (matches(name, system_binaries) || strstr(path, "/lib-dynload/")) return ORIGIN_SYSTEM;
  // The executable is the program, wherever it is installed.
  if (!strstr(name, ".so")) return ORIGIN_USER;
  bool installed = matches(name, library_binaries) || matches(path, installed_places) || is_generated(path);
  return installed ? ORIGIN_LIBRARY : ORIGIN_USER;
}

static Origin code_origin(const Frame *frame, const Name *name) {
  if (matches(name->scoped, library_scopes)) return ORIGIN_LIBRARY;
  if (frame->file) {
    if (matches(frame->file, system_sources)) return ORIGIN_SYSTEM;
    return matches(frame->file, installed_places) ? ORIGIN_LIBRARY : ORIGIN_USER;
  }
  if (matches(name->scoped, system_scopes)) return ORIGIN_SYSTEM;
  return matches(name->scoped, library_scopes_without_source) ? ORIGIN_LIBRARY : ORIGIN_USER;
}

Origin origin_of_frame(const Frame *frame, const char *const *own_packages, size_t own_package_count) {
  bool own_file = false;
  bool own_binary = false;
  for (size_t i = 0; i < own_package_count; i++) {
    own_file |= is_in_package(frame->file, own_packages[i]);
    own_binary |= is_in_package(frame->binary, own_packages[i]);
  }
  if (frame->python) return own_file ? ORIGIN_USER : python_origin(frame);
  Origin of_binary = own_binary ? ORIGIN_USER : binary_origin(frame->binary);
  if (of_binary == ORIGIN_CUDA || of_binary == ORIGIN_SYSTEM) return of_binary;
  Name name = parse_name(frame->function);
  if (is_runtime_code(frame, &name)) return ORIGIN_CUDA;
  if (own_file) return ORIGIN_USER;
  return of_binary == ORIGIN_LIBRARY ? ORIGIN_LIBRARY : code_origin(frame, &name);
}

// Interned strings are equal only where their pointers are, but a caller's need not be interned.
static bool same_binary(const Frame *a, const Frame *b) {
  return a->binary && b->binary && (a->binary == b->binary || !strcmp(a->binary, b->binary));
}

// A static runtime or library has no debug info and often no names. Its callers in the same binary tell
// it from the user's code.
static void refine_static_libraries(Frame *frames, size_t count) {
  const Frame *runtime = NULL;
  const Frame *with_source = NULL;
  for (size_t i = count; i-- > 0;) {
    Frame *frame = &frames[i];
    if (frame->origin == ORIGIN_USER && frame->file) with_source = frame;
    if (frame->origin == ORIGIN_CUDA) runtime = frame;
    if (frame->origin != ORIGIN_USER || frame->file) continue;
    if (!frame->function && runtime && same_binary(frame, runtime))
      frame->origin = ORIGIN_CUDA;
    else if (with_source && same_binary(frame, with_source))
      frame->origin = ORIGIN_LIBRARY;
  }
}

static bool is_stub(const Frame *frame) {
  return frame->function && strstr(frame->function, "__device_stub_");
}

// nvcc's host function that has the kernel's name. It often ends in a jump and so has no frame; the
// frame in its place may then be the user's overload of that name.
static bool is_kernel_wrapper(const Frame *frame, const Frame *callee, const KernelNames *kernels) {
  if (!frame->function) return false;
  if (strings_contain(&kernels->full, frame->function)) return true;
  Name name = parse_name(frame->function);
  const char *plain = unscoped(&name);
  // A template's arguments differ between host and device where they are lambdas.
  if (strings_contain(&kernels->plain, plain)) return name.is_template || !name.has_parameters;
  char mangled[MAX_IDENTIFIER + 24];
  snprintf(mangled, sizeof mangled, "%zu%s", strlen(plain), plain);
  return *plain && is_stub(callee) && strstr(callee->function, mangled);
}

// __cudaLaunchKernel ends in a jump, so a launch whose stub was inlined may show only the runtime's inner
// frames. Every other call shows its entry point.
static bool may_launch(const Frame *callee) {
  if (!callee->function) return false;
  return is_stub(callee) || strstr(callee->function, "cudaLaunchKernel") ||
         starts_with(callee->function, "libcudart_static_");
}

static void refine_kernel_wrapper(Frame *frames, size_t count, const KernelNames *kernels) {
  size_t first = 0;
  while (first < count && frames[first].origin == ORIGIN_CUDA) first++;
  if (first == 0 || first == count) return;
  const Frame *callee = &frames[first - 1];
  // A shared runtime has no names for its inner frames.
  bool in_shared_runtime =
      !callee->function && callee->binary && starts_with(path_name(callee->binary), "libcudart");
  if ((may_launch(callee) || in_shared_runtime) && is_kernel_wrapper(&frames[first], callee, kernels))
    frames[first].origin = ORIGIN_CUDA;
}

static bool is_from_string(const Frame *frame) { return frame->file && !strcmp(frame->file, "<string>"); }

// "<string>" is generated code, except where `python -c` runs it. multiprocessing starts its workers that
// way too.
static void refine_command_line_script(Frame *frames, size_t count) {
  if (!count || !is_from_string(&frames[count - 1])) return;
  size_t first = count - 1;
  while (first > 0 && is_from_string(&frames[first - 1])) first--;
  if (first > 0 && frames[first - 1].file && strstr(frames[first - 1].file, "/multiprocessing/")) return;
  for (size_t i = first; i < count; i++) frames[i].origin = ORIGIN_USER;
}

static size_t count_native(const Frame *frames, size_t count) {
  size_t native = 0;
  while (native < count && !frames[native].python) native++;
  return native;
}

void origins_refine(Frame *frames, size_t count, const KernelNames *kernels) {
  size_t native = count_native(frames, count);
  refine_static_libraries(frames, native);
  refine_kernel_wrapper(frames, native, kernels);
  refine_command_line_script(frames + native, count - native);
}

static bool is_users(const Frame *frame) { return frame->origin == ORIGIN_USER; }
static bool is_users_line(const Frame *frame) { return is_users(frame) && frame->file; }
static bool is_users_python(const Frame *frame) { return is_users(frame) && frame->python; }
static bool is_named_library(const Frame *frame) {
  return frame->origin == ORIGIN_LIBRARY && frame->function;
}
static bool is_library(const Frame *frame) { return frame->origin == ORIGIN_LIBRARY; }
static bool is_python_package(const Frame *frame) { return frame->python && within_packages(frame->file); }
static bool is_python(const Frame *frame) { return frame->python; }

static bool is_above_framework(const Frame *frame) {
  if (!is_python_package(frame)) return false;
  for (const char *const *framework = frameworks; *framework; framework++)
    if (names_package(within_packages(frame->file), *framework)) return false;
  return true;
}

size_t blame_frame(const Frame *frames, size_t count, bool *foreign) {
  static const struct {
    bool (*fits)(const Frame *);
    bool foreign;
  } preferences[] = {
      {is_users_python, false},  {is_users_line, false}, {is_above_framework, false}, {is_users, false},
      {is_python_package, true}, {is_python, true},      {is_named_library, true},    {is_library, true},
  };
  for (size_t choice = 0; choice < COUNT_OF(preferences); choice++) {
    *foreign = preferences[choice].foreign;
    for (size_t i = 0; i < count; i++)
      if (preferences[choice].fits(&frames[i])) return i;
  }
  return 0;
}
