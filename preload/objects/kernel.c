#include "preload/objects/kernel.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "preload/base/hash.h"
#include "preload/base/options.h"
#include "preload/base/time.h"
#include "preload/objects/address.h"
#include "preload/objects/driver.h"
#include "preload/objects/handle_map.h"
#include "preload/objects/held.h"

enum { MAX_PARAMETERS = 255, MAX_SCALARS = 6, POINTER_BYTES = 8 };

typedef struct {
  uint16_t offset;
  uint16_t size;
} Parameter;

struct Kernel {
  atomic_uint generation;  // in which the handle was last checked
  uint32_t function_id;
  int parameter_count;  // -1 where the driver does not tell
  Parameter *parameters;
  uint64_t identity;
  atomic_uint module_id;
  char *given_name;
};

static HandleMap kernels;
static HandleMap functions_by_name;
static pthread_mutex_t describe_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_uint generation = 1;
static atomic_uint last_function_id;

typedef struct {
  const char *name;
  int registers;
  int shared_bytes;
  int parameter_count;
  Parameter parameters[MAX_PARAMETERS];
} Description;

static void ask_parameters(void *handle, bool is_function, Description *description) {
  description->parameter_count = driver.cuFuncGetParamInfo ? 0 : -1;
  for (size_t index = 0, offset = 0, size = 0; index < MAX_PARAMETERS; index++) {
    if (is_function ? !DRIVER_OK(cuFuncGetParamInfo, handle, index, &offset, &size)
                    : !DRIVER_OK(cuKernelGetParamInfo, handle, index, &offset, &size))
      return;
    description->parameters[description->parameter_count++] = (Parameter){(uint16_t)offset, (uint16_t)size};
  }
}

static int ask_attribute(void *handle, bool is_function, CUfunction_attribute attribute) {
  int value = 0;
  CUdevice device = 0;
  if (is_function) return DRIVER_OK(cuFuncGetAttribute, &value, attribute, handle) ? value : 0;
  return DRIVER_OK(cuCtxGetDevice, &device) &&
                 DRIVER_OK(cuKernelGetAttribute, &value, attribute, handle, device)
             ? value
             : 0;
}

static void ask_driver(void *handle, Description *description) {
  description->name = NULL;
  bool is_function = !driver.cuFuncGetName || DRIVER_OK(cuFuncGetName, &description->name, handle);
  if (!is_function && !DRIVER_OK(cuKernelGetName, &description->name, handle)) description->name = NULL;
  description->registers = ask_attribute(handle, is_function, CU_FUNC_ATTRIBUTE_NUM_REGS);
  description->shared_bytes = ask_attribute(handle, is_function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  ask_parameters(handle, is_function, description);
}

static uint32_t record_function(Ring *ring, const Description *description, uint32_t module_id) {
  char sizes[MAX_PARAMETERS * sizeof "65535," + sizeof "[]"] = "[";
  size_t length = 1;
  for (int i = 0; i < description->parameter_count; i++)
    length += (size_t)snprintf(sizes + length, sizeof sizes - length, i ? ",%u" : "%u",
                               description->parameters[i].size);
  sizes[length] = ']';
  const char *name = description->name ? description->name : "(unnamed kernel)";
  uint32_t id = ++last_function_id;
  // The row goes with its module, unless a node's run may find it by name.
  HeldKey module = options.graph_nodes ? 0 : held_key(HELD_IMAGE, module_id);
  HELD_ROW(ring, module, TABLE_KERNEL_FUNCTIONS, value_int(id),
           value_bytes(VALUE_MANGLED, name, strlen(name)), value_text(name), value_id(module_id),
           value_id((uint64_t)description->registers), value_int(description->shared_bytes),
           value_text(description->parameter_count < 0 ? NULL : sizes));
  atomic_uint *by_name = HANDLE_VALUE(&functions_by_name, hash_text(name, 0), atomic_uint);
  if (by_name) *by_name = id;
  return id;
}

// Other threads may be launching this kernel, so nothing is written unless the handle means another one.
static void adopt(Ring *ring, Kernel *kernel, Description *description) {
  if (!description->name) description->name = kernel->given_name;
  size_t bytes =
      description->parameter_count > 0 ? (size_t)description->parameter_count * sizeof(Parameter) : 0;
  uint64_t identity =
      hash_bytes(description->parameters, bytes, hash_text(description->name, kernel->module_id));
  if (kernel->function_id && identity == kernel->identity) return;
  free(kernel->parameters);
  kernel->parameters = bytes ? malloc(bytes) : NULL;
  if (kernel->parameters) memcpy(kernel->parameters, description->parameters, bytes);
  kernel->parameter_count = bytes && !kernel->parameters ? -1 : description->parameter_count;
  kernel->identity = identity;
  kernel->function_id = record_function(ring, description, kernel->module_id);
}

static const Kernel *describe_kernel(Thread *thread, void *handle, uint32_t current) {
  int64_t start_ns = now_ns();
  Kernel *kernel = HANDLE_VALUE(&kernels, handle, Kernel);
  if (!kernel) return NULL;
  Description description;
  ask_driver(handle, &description);
  pthread_mutex_lock(&describe_lock);
  adopt(thread->ring, kernel, &description);
  kernel->generation = current;
  pthread_mutex_unlock(&describe_lock);
  thread_own_time(thread, start_ns, "describe");
  return kernel;
}

const Kernel *kernel_of(Thread *thread, void *handle) {
  uint32_t current = generation;
  const Kernel *kernel = HANDLE_FIND(&kernels, handle, Kernel);
  return kernel && kernel->generation == current ? kernel : describe_kernel(thread, handle, current);
}

uint32_t kernel_function_id(const Kernel *kernel) { return kernel->function_id; }

void kernels_doubt_handles(void) { generation++; }

void kernel_note_lookup(void *handle, uint32_t module_id, const char *name) {
  Kernel *kernel = HANDLE_VALUE(&kernels, handle, Kernel);
  if (!kernel) return;
  kernel->module_id = module_id;
  if (driver.cuFuncGetName || !name) return;
  char *copy = strdup(name);
  pthread_mutex_lock(&describe_lock);
  free(kernel->given_name);
  kernel->given_name = copy;
  pthread_mutex_unlock(&describe_lock);
}

void kernel_note_alias(void *handle, void *original) {
  const Kernel *kernel = HANDLE_FIND(&kernels, original, Kernel);
  if (kernel) kernel_note_lookup(handle, kernel->module_id, kernel->given_name);
}

uint32_t kernel_module_id(void *handle) {
  const Kernel *kernel = HANDLE_FIND(&kernels, handle, Kernel);
  return kernel ? kernel->module_id : 0;
}

uint32_t kernel_function_by_name(Ring *ring, const char *name) {
  const atomic_uint *known = HANDLE_FIND(&functions_by_name, hash_text(name, 0), atomic_uint);
  if (known && *known) return *known;
  return record_function(ring, &(Description){.name = name, .parameter_count = -1}, 0);
}

static void add_word(CallRecord *record, uint64_t word) {
  if (record->argument_count < MAX_ARGUMENT_WORDS)
    record->arguments[record->argument_count++] = word;
  else
    record->flags |= CALL_ARGUMENTS_CUT;
}

// Returns whether it found any.
static bool read_pointers(CallRecord *record, const unsigned char *bytes, size_t size, uint64_t tag) {
  uint32_t before = record->argument_count;
  if (size > POINTER_BYTES) tag |= ARGUMENT_IN_STRUCT;
  for (size_t at = 0; at + POINTER_BYTES <= size; at += POINTER_BYTES) {
    uint64_t value;
    memcpy(&value, bytes + at, sizeof value);
    if (address_may_be_cuda(value)) add_word(record, value | tag);
  }
  return record->argument_count > before;
}

static const unsigned char *find_buffer(void **extra, size_t *size) {
  const unsigned char *buffer = NULL;
  for (; extra && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) buffer = extra[1];
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE) *size = *(const size_t *)extra[1];
  }
  return buffer;
}

void kernel_read_arguments(const Kernel *kernel, void **parameters, void **extra, CallRecord *record) {
  size_t buffer_size = 0;
  const unsigned char *buffer = parameters ? NULL : find_buffer(extra, &buffer_size);
  if (kernel->parameter_count < 0) record->flags |= CALL_ARGUMENTS_CUT;
  if (!parameters && !buffer) return;
  for (int index = 0, scalars = 0; index < kernel->parameter_count; index++) {
    Parameter parameter = kernel->parameters[index];
    if (buffer && (size_t)parameter.offset + parameter.size > buffer_size) return;
    const unsigned char *bytes = buffer ? buffer + parameter.offset : parameters[index];
    uint64_t tag = (uint64_t)index << ARGUMENT_INDEX_SHIFT;
    if (!bytes || read_pointers(record, bytes, parameter.size, tag)) continue;
    if ((parameter.size == sizeof(uint32_t) || parameter.size == POINTER_BYTES) && scalars++ < MAX_SCALARS) {
      uint32_t low;
      memcpy(&low, bytes, sizeof low);
      add_word(record, low | tag | ARGUMENT_SCALAR);
    }
  }
}
