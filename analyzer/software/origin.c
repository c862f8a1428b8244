#include "analyzer/software/origin.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "analyzer/software/cxx_name.h"
#include "analyzer/software/traits.h"
#include "analyzer/util/text.h"

void kernel_names_add(KernelNames *kernels, const char *name) {
  CxxName parsed = cxx_name(name);
  strings_add(&kernels->full, name);
  strings_add(&kernels->plain, cxx_unscoped(&parsed));
}

void kernel_names_free(KernelNames *kernels) {
  strings_free(&kernels->full);
  strings_free(&kernels->plain);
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
  return *path == '<' || matches_any(path, PLATFORM.generated_places) ||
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
  if (matches_any(frame->file, PLATFORM.interactive_sources)) return ORIGIN_USER;
  if (matches_any(frame->file, PLATFORM.python_packages)) return ORIGIN_LIBRARY;
  if (matches_any(frame->file, PLATFORM.python_system_sources) || is_entry_script(frame))
    return ORIGIN_SYSTEM;
  return is_generated(frame->file) ? ORIGIN_LIBRARY : ORIGIN_USER;
}

static bool is_runtime_entry(const Frame *frame) {
  const char *name = frame->function;
  // The runtime's functions have C names, so that a user's cudaCheck(int) is not one of them.
  return name && !frame->file && starts_with(name, "cuda") && isupper((unsigned char)name[4]) &&
         !strchr(name, '(');
}

static bool is_runtime_code(const Frame *frame, const CxxName *name) {
  if (frame->file && matches_any(path_name(frame->file), PLATFORM.cuda_sources)) return true;
  // The header's templates, where they have no debug info and were not inlined.
  bool header_template = !frame->file && name->is_template && !fnmatch("cuda[A-Z]*", name->scoped, 0);
  return header_template || is_runtime_entry(frame) || starts_with(name->scoped, "cudart::") ||
         matches_any(frame->function, PLATFORM.cuda_functions);
}

static Origin binary_origin(const char *path) {
  if (!path) return ORIGIN_LIBRARY;
  const char *name = path_name(path);
  if (matches_any(name, PLATFORM.cuda_binaries)) return ORIGIN_CUDA;
  if (matches_any(name, PLATFORM.system_binaries) || matches_any(path, PLATFORM.system_places))
    return ORIGIN_SYSTEM;
  // The executable is the program, wherever it is installed.
  if (!strstr(name, ".so")) return ORIGIN_USER;
  bool installed = matches_any(path, PLATFORM.installed_places) || is_generated(path);
  for (const Software *known = KNOWN_SOFTWARE; known->name; known++)
    installed |= matches_any(name, known->binaries);
  return installed ? ORIGIN_LIBRARY : ORIGIN_USER;
}

static Origin code_origin(const Frame *frame, const CxxName *name) {
  for (const Software *known = KNOWN_SOFTWARE; known->name; known++)
    if (software_has_function(known, frame, name)) return ORIGIN_LIBRARY;
  if (!frame->file) return matches_any(name->scoped, PLATFORM.system_scopes) ? ORIGIN_SYSTEM : ORIGIN_USER;
  if (matches_any(frame->file, PLATFORM.system_sources)) return ORIGIN_SYSTEM;
  return matches_any(frame->file, PLATFORM.installed_places) ? ORIGIN_LIBRARY : ORIGIN_USER;
}

static Origin origin_of_frame(const Frame *frame, const char *const *own_packages, size_t own_package_count) {
  bool own_file = false;
  bool own_binary = false;
  for (size_t i = 0; i < own_package_count; i++) {
    own_file |= is_in_package(frame->file, own_packages[i]);
    own_binary |= is_in_package(frame->binary, own_packages[i]);
  }
  if (frame->python) return own_file ? ORIGIN_USER : python_origin(frame);
  Origin of_binary = own_binary ? ORIGIN_USER : binary_origin(frame->binary);
  if (of_binary == ORIGIN_CUDA || of_binary == ORIGIN_SYSTEM) return of_binary;
  CxxName name = cxx_name(frame->function);
  if (is_runtime_code(frame, &name)) return ORIGIN_CUDA;
  if (own_file) return ORIGIN_USER;
  return of_binary == ORIGIN_LIBRARY ? ORIGIN_LIBRARY : code_origin(frame, &name);
}

void frame_identify(Frame *frame, const char *const *own_packages, size_t own_package_count) {
  frame->origin = origin_of_frame(frame, own_packages, own_package_count);
  frame->traits = frame_traits(frame);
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

static bool is_stub(const Frame *frame) { return matches_any(frame->function, PLATFORM.launch_stubs); }

// nvcc's host function that has the kernel's name. It often ends in a jump and so has no frame; the
// frame in its place may then be the user's overload of that name.
static bool is_kernel_wrapper(const Frame *frame, const Frame *callee, const KernelNames *kernels) {
  if (!frame->function) return false;
  if (strings_contain(&kernels->full, frame->function)) return true;
  CxxName name = cxx_name(frame->function);
  const char *plain = cxx_unscoped(&name);
  // A template's arguments differ between host and device where they are lambdas.
  if (strings_contain(&kernels->plain, plain)) return name.is_template || !name.has_parameters;
  char mangled[MAX_IDENTIFIER + 24];
  snprintf(mangled, sizeof mangled, "%zu%s", strlen(plain), plain);
  return *plain && callee && callee->function && is_stub(callee) && strstr(callee->function, mangled);
}

// __cudaLaunchKernel ends in a jump, so a launch whose stub was inlined may show only the runtime's inner
// frames. Every other call shows its entry point.
static bool may_launch(const Frame *callee) {
  return is_stub(callee) || matches_any(callee->function, PLATFORM.launch_entries) ||
         matches_any(callee->function, PLATFORM.static_runtime);
}

static void refine_kernel_wrapper(Frame *frames, size_t count, const KernelNames *kernels) {
  size_t first = 0;
  while (first < count && frames[first].origin == ORIGIN_CUDA) first++;
  if (first == 0 || first == count) return;
  const Frame *callee = &frames[first - 1];
  // A shared runtime has no names for its inner frames.
  bool in_shared_runtime =
      !callee->function && callee->binary && matches_any(path_name(callee->binary), PLATFORM.shared_runtime);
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
  if (first > 0 && (frames[first - 1].traits.flags & TRAIT_SPAWNING)) return;
  for (size_t i = first; i < count; i++) frames[i].origin = ORIGIN_USER;
}

static bool is_python_package(const Frame *frame) { return frame->python && within_packages(frame->file); }

static bool is_above_framework(const Frame *frame) {
  return is_python_package(frame) && !(frame->traits.flags & TRAIT_FRAMEWORK);
}

// A framework's own example or tool, run with `python -m`, is the program.
static void refine_main_module(Frame *frames, size_t count) {
  size_t outermost = count;
  while (outermost && frames[outermost - 1].origin == ORIGIN_SYSTEM) outermost--;
  if (!outermost || outermost == count ||
      strcmp(frames[outermost - 1].function ? frames[outermost - 1].function : "", "<module>") != 0)
    return;
  for (size_t i = 0; i < count; i++)
    if (frames[i].origin == ORIGIN_USER || is_above_framework(&frames[i])) return;
  const char *file = frames[outermost - 1].file;
  for (size_t i = 0; file && i < count; i++)
    if (frames[i].file && !strcmp(frames[i].file, file)) frames[i].origin = ORIGIN_USER;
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
  refine_main_module(frames + native, count - native);
}

static bool is_users(const Frame *frame) { return frame->origin == ORIGIN_USER; }
static bool is_users_line(const Frame *frame) { return is_users(frame) && frame->file; }
static bool is_users_python(const Frame *frame) { return is_users(frame) && frame->python; }
static bool is_named_library(const Frame *frame) {
  return frame->origin == ORIGIN_LIBRARY && frame->function;
}
static bool is_library(const Frame *frame) { return frame->origin == ORIGIN_LIBRARY; }
static bool is_python(const Frame *frame) { return frame->python; }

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

bool is_library_timer(const Frame *frames, size_t count) {
  bool entered = count && matches_any(frames[0].function, PLATFORM.context_methods);
  for (; count && (frames[count - 1].traits.flags & TRAIT_WRAPPING); count--) entered = true;
  if (!count || frames[0].origin != ORIGIN_LIBRARY) return false;
  if (count == 1 && entered) return true;
  for (const Frame *frame = frames; frame < frames + count; frame++)
    if (!matches_any(frame->python && frame->file ? path_name(frame->file) : frame->function,
                     PLATFORM.timer_names))
      return false;
  return true;
}

static bool is_librarys_line(const Frame *frame) {
  if (frame->python) return is_above_framework(frame) || (frame->traits.flags & TRAIT_ALGORITHMS);
  return is_library(frame) && frame->file && !frame->traits.toolkit &&
         !(frame->traits.flags & (TRAIT_FRAMEWORK | TRAIT_CLOSED)) &&
         matches_any(frame->file, PLATFORM.installed_places) &&
         !matches_any(frame->file, PLATFORM.toolkit_places);
}

size_t library_frame(const Frame *frames, size_t blamed) {
  size_t at = frames[blamed].python ? count_native(frames, blamed) : 0;
  while (at < blamed && !is_librarys_line(&frames[at])) at++;
  return at;
}

bool launches_own_kernel(const Frame *frames, size_t blamed) {
  for (size_t i = 0; i < blamed; i++)
    if (is_stub(&frames[i]) || matches_any(frames[i].function, PLATFORM.launch_entries)) return true;
  return false;
}
