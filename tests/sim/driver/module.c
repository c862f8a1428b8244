// Modules, libraries and the driver's linker. An image holds every kernel that is asked of it, and a kernel's
// parameters are read from its mangled name.
#include <ctype.h>
#include <elf.h>
#include <stdio.h>

#include "tests/sim/driver/driver.h"

enum { REGISTERS = 32, STATIC_SHARED_BYTES = 256, STRUCT_BYTES = 16 };

static const char FATBIN_MAGIC[] = "\x50\xed\x55\xba", WRAPPER_MAGIC[] = "\xb1\x43\x62\x46";

static const char *skip_name(const char *text) {
  char *name;
  size_t length = strtoul(text, &name, 10);
  return name + strnlen(name, length);
}

// Reads one type of the Itanium mangling. A named type is a struct, and a substitution is a pointer.
static const char *read_type(const char *text, size_t *size) {
  bool pointer = *text == 'P';
  text += strspn(text, "PK");
  const char *end = text + (*text != 0);
  *size = strchr("ijf", *text) ? 4 : 8;
  if (*text == 'S' && strchr(text, '_')) end = strchr(text, '_') + 1;
  if (isdigit((unsigned char)*text)) {
    end = skip_name(text);
    *size = STRUCT_BYTES;
  }
  if (pointer) *size = sizeof(void *);
  return end;
}

static void read_parameters(CUfunction function) {
  const char *types = strncmp(function->name, "_Z", 2) ? "l" : skip_name(function->name + 2);
  while (*types && *types != 'v' && function->parameter_count < MAX_PARAMETERS)
    types = read_type(types, &function->sizes[function->parameter_count++]);
}

size_t parameter_offset(CUfunction function, size_t index) {
  size_t offset = 0;
  for (size_t i = 0; i < index; i++) {
    offset += function->sizes[i];
    if (i + 1 < function->parameter_count && function->sizes[i + 1] >= 8) offset = (offset + 7) / 8 * 8;
  }
  return offset;
}

bool is_launchable(CUfunction function) {
  return object_is(function, FUNCTION) || object_is(function, KERNEL);
}

static const char *keep_name(const char *name) {
  static List names;
  list_add(&names, strdup(name));
  return names.items[names.count - 1];
}

static CUresult find(void *out, CUmodule module, ObjectType type, const char *name) {
  if (!out || !name) return CUDA_ERROR_INVALID_VALUE;
  if (!strcmp(name, "missing")) return CUDA_ERROR_NOT_FOUND;
  for (size_t i = 0; i < module->functions.count; i++) {
    CUfunction known = module->functions.items[i];
    if (known->object.type == type && !strcmp(known->name, name)) return ANSWER((CUfunction *)out, known);
  }
  CUfunction function = object_new(type, sizeof *function);
  function->owner = module;
  function->name = keep_name(name);
  read_parameters(function);
  list_add(&module->functions, function);
  return ANSWER((CUfunction *)out, function);
}

void module_free(void *handle) {
  CUmodule module = handle;
  for (size_t i = 0; i < module->functions.count; i++) object_free(module->functions.items[i]);
  list_clear(&module->functions);
  object_free(module);
}

static void compile_ptx(void) {
  int64_t start_ns = now();
  spend(settings.jit_ns);
  report_span(ACTIVITY_JIT, start_ns, start_ns + this_call->cost_ns);
}

static CUresult load(void *out, ObjectType type, const char *image) {
  if (!out || !image) return CUDA_ERROR_INVALID_VALUE;
  if (strncmp(image, ELFMAG, 4) != 0 && strncmp(image, FATBIN_MAGIC, 4) != 0 &&
      strncmp(image, WRAPPER_MAGIC, 4) != 0) {
    if (!strstr(image, ".version")) return CUDA_ERROR_INVALID_IMAGE;
    compile_ptx();
  }
  spend(50 * US);
  return ANSWER((CUmodule *)out, object_new(type, sizeof(struct CUmod_st)));
}

static CUresult load_file(void *out, ObjectType type, const char *path) {
  char head[4096] = "";
  FILE *file = fopen(path, "rbe");
  if (!file) return CUDA_ERROR_FILE_NOT_FOUND;
  head[fread(head, 1, sizeof head - 1, file)] = 0;
  fclose(file);
  return load(out, type, head);
}

static CUresult parameter_info(CUfunction function, size_t index, size_t *offset, size_t *size) {
  if (index >= function->parameter_count) return CUDA_ERROR_INVALID_VALUE;
  if (size) *size = function->sizes[index];
  return ANSWER(offset, parameter_offset(function, index));
}

static int attribute_of_kernels(CUfunction_attribute attribute) {
  if (attribute == CU_FUNC_ATTRIBUTE_NUM_REGS) return REGISTERS;
  return attribute == CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES ? STATIC_SHARED_BYTES : 0;
}

static CUresult link_complete(void **image, size_t *bytes) {
  static Elf64_Ehdr cubin = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64},
                             .e_machine = EM_CUDA,
                             .e_ehsize = sizeof cubin};
  if (bytes) *bytes = sizeof cubin;
  return ANSWER(image, &cubin);
}

static CUresult link_input(CUjitInputType type) {
  if (type == CU_JIT_INPUT_PTX) compile_ptx();
  return CUDA_SUCCESS;
}

#define JIT_OPTIONS unsigned count, CUjit_option *options, void **values
#define LIBRARY_OPTIONS                                                                              \
  CUjit_option *jit, void **jit_values, unsigned jit_count, CUlibraryOption *options, void **values, \
      unsigned count
#define AS_FUNCTION(kernel) ((CUfunction)(kernel))

CONTEXT_API(cuModuleLoad, (CUmodule * module, const char *path), load_file(module, MODULE, path))
CONTEXT_API(cuModuleLoadData, (CUmodule * module, const void *image), load(module, MODULE, image))
CONTEXT_API(cuModuleLoadDataEx, (CUmodule * module, const void *image, JIT_OPTIONS),
            load(module, MODULE, image))
CONTEXT_API(cuModuleLoadFatBinary, (CUmodule * module, const void *image), load(module, MODULE, image))
API(cuModuleUnload, (CUmodule module), IF_VALID(module, MODULE, (module_free(module), CUDA_SUCCESS)))
API(cuModuleGetFunction, (CUfunction * function, CUmodule module, const char *name),
    IF_VALID(module, MODULE, find(function, module, FUNCTION, name)))
API(cuLibraryLoadData, (CUlibrary * library, const void *image, LIBRARY_OPTIONS),
    load(library, LIBRARY, image))
API(cuLibraryLoadFromFile, (CUlibrary * library, const char *path, LIBRARY_OPTIONS),
    load_file(library, LIBRARY, path))
API(cuLibraryUnload, (CUlibrary library), IF_VALID(library, LIBRARY, (module_free(library), CUDA_SUCCESS)))
API(cuLibraryGetKernel, (CUkernel * kernel, CUlibrary library, const char *name),
    IF_VALID(library, LIBRARY, find(kernel, (CUmodule)library, KERNEL, name)))
CONTEXT_API(cuKernelGetFunction, (CUfunction * function, CUkernel kernel),
            IF_VALID(kernel, KERNEL,
                     find(function, AS_FUNCTION(kernel)->owner, FUNCTION, AS_FUNCTION(kernel)->name)))
API(cuFuncGetModule, (CUmodule * module, CUfunction function),
    IF_VALID(function, FUNCTION, ANSWER(module, function->owner)))
API(cuKernelGetLibrary, (CUlibrary * library, CUkernel kernel),
    IF_VALID(kernel, KERNEL, ANSWER(library, AS_FUNCTION(kernel)->owner)))
RECENT_API(cuFuncGetName, (const char **name, CUfunction function),
           IF_VALID(function, FUNCTION, ANSWER(name, function->name)))
RECENT_API(cuKernelGetName, (const char **name, CUkernel kernel),
           IF_VALID(kernel, KERNEL, ANSWER(name, AS_FUNCTION(kernel)->name)))
RECENT_API(cuFuncGetParamInfo, (CUfunction function, size_t index, size_t *offset, size_t *size),
           IF_VALID(function, FUNCTION, parameter_info(function, index, offset, size)))
RECENT_API(cuKernelGetParamInfo, (CUkernel kernel, size_t index, size_t *offset, size_t *size),
           IF_VALID(kernel, KERNEL, parameter_info(AS_FUNCTION(kernel), index, offset, size)))
API(cuFuncGetAttribute, (int *value, CUfunction_attribute attribute, CUfunction function),
    IF_VALID(function, FUNCTION, ANSWER(value, attribute_of_kernels(attribute))))
API(cuKernelGetAttribute, (int *value, CUfunction_attribute attribute, CUkernel kernel, CUdevice device),
    IF_VALID(kernel, KERNEL, ANSWER(value, attribute_of_kernels(attribute))))
CONTEXT_API(cuLinkCreate_v2, (JIT_OPTIONS, CUlinkState *link), ANSWER(link, allocate(1)))
CONTEXT_API(cuLinkAddData_v2,
            (CUlinkState link, CUjitInputType type, void *data, size_t bytes, const char *name, JIT_OPTIONS),
            link_input(type))
CONTEXT_API(cuLinkAddFile_v2, (CUlinkState link, CUjitInputType type, const char *path, JIT_OPTIONS),
            link_input(type))
CONTEXT_API(cuLinkComplete, (CUlinkState link, void **image, size_t *bytes), link_complete(image, bytes))
API(cuLinkDestroy, (CUlinkState link), (free(link), CUDA_SUCCESS))
