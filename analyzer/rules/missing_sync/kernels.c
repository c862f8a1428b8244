#include "analyzer/rules/missing_sync/kernels.h"

#include "analyzer/rules/missing_sync/signature.h"
#include "analyzer/rules/support/hash.h"
#include "analyzer/rules/support/lookup.h"
#include "analyzer/util/text.h"

enum {
  TIGHT_STRUCT_BYTES = 128,  // larger ones tend to have arrays that are filled only in part
  TORCH_DATA_PARAMETER = 2,
  LEAST_OFFSET = 64,
  OFFSET_ALIGNMENT = 16,
  MOST_FIXED_PARTS = 4,

};

typedef enum { CONVENTION_NONE, CONVENTION_OUTPUT_FIRST, CONVENTION_OUTPUT_LAST } Convention;

typedef struct {
  Signature signature;
  Convention convention;
  bool is_library;
  uint64_t loose_structs;  // a bit for each parameter
  uint64_t writes;         // a bit for each pointer, in order, that was the first to use fresh memory
} Kernel;

struct Kernels {
  TraitCache *traits;
  LiveMemory *memory;
  sqlite3_stmt *function_row;
  Map index_by_function;
  ARRAY(Kernel) known;

  bool lost_track;
};

// One launch, taken apart.
typedef struct {
  struct {
    uint64_t address;
    Allocation *allocation;
    unsigned parameter;
    bool doubtful;
  } pointers[MAX_ARGUMENT_WORDS];
  uint32_t numbers[MAX_ARGUMENT_WORDS];
  size_t pointer_count, number_count;
  uint64_t numbers_hash;
} Launch;

Kernels *kernels_create(TraitCache *traits, LiveMemory *memory) {
  Kernels *kernels = allocate(1, sizeof *kernels);
  *kernels = (Kernels){.traits = traits, .memory = memory};
  kernels->function_row =
      lookup_prepare(traits->model, "SELECT name, parameter_sizes FROM kernel_functions WHERE id = ?");
  return kernels;
}

void kernels_destroy(Kernels *kernels) {
  sqlite3_finalize(kernels->function_row);
  map_free(&kernels->index_by_function);

  free(kernels->known.items);
  free(kernels);
}

void kernels_lose_track(Kernels *kernels) { kernels->lost_track = true; }

static uint64_t loose_structs_in(const char *sizes) {
  uint64_t loose = 0;
  for (unsigned parameter = 0; *sizes && parameter < MAX_PARAMETERS; parameter++) {
    char *end;
    if (strtol(sizes + 1, &end, 10) > TIGHT_STRUCT_BYTES) loose |= UINT64_C(1) << parameter;
    sizes = end;
  }
  return loose;
}

static Kernel describe_kernel(Kernels *kernels, const Arguments *arguments) {
  static const char *const NAMESPACES[] = {
      "at::", "at_cuda_detail::", "cub::", "thrust::", "cutlass", "cudnn"};
  if (!lookup_find(kernels->function_row, arguments->function)) return (Kernel){0};
  const char *name = lookup_text(kernels->function_row, 0);
  Kernel kernel = {.signature = signature_parse(name)};
  kernel.is_library = stack_traits(kernels->traits, arguments->stack).library != NULL;
  for (size_t i = 0; i < COUNT_OF(NAMESPACES); i++) kernel.is_library |= strstr(name, NAMESPACES[i]) != NULL;
  if (kernel.is_library) kernel.loose_structs = loose_structs_in(lookup_text(kernels->function_row, 1));
  if (strstr(name, "native::vectorized_elementwise_kernel<") ||
      strstr(name, "native::unrolled_elementwise_kernel<"))
    kernel.convention = CONVENTION_OUTPUT_FIRST;
  if (starts_with(name, "cupy_")) kernel.convention = CONVENTION_OUTPUT_LAST;
  return kernel;
}

static Kernel *kernel_of(Kernels *kernels, const Arguments *arguments) {
  int64_t *index = map_slot(&kernels->index_by_function, arguments->function);
  if (!*index) {
    ARRAY_PUSH(kernels->known, describe_kernel(kernels, arguments));
    *index = (int64_t)kernels->known.count;
  }
  return &kernels->known.items[*index - 1];
}

bool kernel_polls(Kernels *kernels, const Arguments *arguments) {
  return kernel_of(kernels, arguments)->signature.has_volatile_pointer;
}

static Parameter parameter_of(const Kernel *kernel, unsigned index) {
  return index < kernel->signature.count ? kernel->signature.parameters[index] : (Parameter){0};
}

// The second of a (begin, end) pair points at what the kernel leaves alone.
static bool ends_a_range(const Kernel *kernel, const Launch *launch, const Allocation *allocation,
                         uint64_t address, unsigned parameter) {
  if (!launch->pointer_count || allocation->is_pool) return false;
  size_t last = launch->pointer_count - 1;
  return launch->pointers[last].allocation == allocation && launch->pointers[last].address < address &&
         parameter_of(kernel, launch->pointers[last].parameter).kind == parameter_of(kernel, parameter).kind;
}

static void take_apart(Kernels *kernels, const Kernel *kernel, const Arguments *arguments, Launch *launch) {
  launch->pointer_count = launch->number_count = launch->numbers_hash = 0;
  for (size_t i = 0; i < arguments->word_count; i++) {
    uint64_t word = arguments->words[i], value = word & ARGUMENT_VALUE_MASK;
    unsigned parameter = word >> ARGUMENT_INDEX_SHIFT;
    if (word & ARGUMENT_SCALAR) {
      launch->numbers[launch->number_count++] = (uint32_t)value;
      launch->numbers_hash = hash_mix(launch->numbers_hash, value);
      continue;
    }
    if (kernel->convention == CONVENTION_OUTPUT_FIRST && parameter != TORCH_DATA_PARAMETER) continue;
    Allocation *allocation = live_memory_find(kernels->memory, value);
    if (!allocation || ends_a_range(kernel, launch, allocation, value, parameter)) continue;
    size_t at = launch->pointer_count++;
    launch->pointers[at].address = value;
    launch->pointers[at].allocation = allocation;
    launch->pointers[at].parameter = parameter;
    launch->pointers[at].doubtful = parameter >= MAX_PARAMETERS || (kernel->loose_structs >> parameter & 1);
  }
}

// Memory that nothing has filled yet is an output, where a launch has just one such pointer.
static void learn_output(Kernel *kernel, const Launch *launch) {
  uint64_t fresh = 0;
  for (size_t i = 0; i < launch->pointer_count; i++)
    if (!launch->pointers[i].allocation->touched) fresh |= UINT64_C(1) << i;
  if (__builtin_popcountll(fresh) == 1) kernel->writes |= fresh;
}

static Use use_of(const Kernel *kernel, const Launch *launch, size_t at, bool is_cut) {
  ParameterKind kind = parameter_of(kernel, launch->pointers[at].parameter).kind;
  if (kind == PARAMETER_CONST_POINTER) return USE_READ;
  if (launch->pointers[at].doubtful) return USE_UNKNOWN;
  if (kernel->convention == CONVENTION_OUTPUT_FIRST) return at == 0 ? USE_WRITE : USE_READ;
  if (kernel->convention == CONVENTION_OUTPUT_LAST && at == launch->pointer_count - 1) return USE_WRITE;
  // A kernel must leave its result somewhere.
  if ((launch->pointer_count == 1 && !is_cut) || (kernel->writes >> at & 1)) return USE_WRITE;
  if (kind != PARAMETER_POINTER || kernel->is_library) return USE_UNKNOWN;
  return kernel->signature.has_const_pointer ? USE_WRITE : USE_MAY_WRITE;
}

static const Usage *note_usage(Allocation *allocation, const Access *access) {
  Usage now = {
      .origin = (uint32_t)access->origin, .address = (uint32_t)access->address, .scalars = access->scalars};
  for (Usage *usage = allocation->usages; usage < allocation->usages + USAGES; usage++) {
    if (usage->origin != now.origin) continue;
    usage->moves |= usage->address != now.address;
    usage->numbers_change |= usage->scalars != now.scalars;
    return usage;
  }
  Usage *added = &allocation->usages[allocation->usage_count++ % USAGES];
  *added = now;
  return added;
}

// An offset or a length that changes from launch to launch, or that cuts the buffer into equal parts.
static bool has_offset(const Launch *launch, const Allocation *allocation, uint64_t element_bytes,
                       bool changing) {
  for (size_t i = 0; i < launch->number_count; i++) {
    uint64_t number = launch->numbers[i], bytes = number * element_bytes;
    if (number < LEAST_OFFSET || bytes >= allocation->bytes) continue;
    if (changing && (number % OFFSET_ALIGNMENT == 0 || number % 1000 == 0)) return true;
    if (!allocation->is_pool && bytes * MOST_FIXED_PARTS >= allocation->bytes &&
        allocation->bytes % bytes == 0)
      return true;
  }
  return false;
}

static void judge_extent(const Kernel *kernel, const Launch *launch, size_t at, Access *access) {
  Allocation *allocation = launch->pointers[at].allocation;
  if (kernel->is_library || kernel->convention) return;  // these are given the part itself
  const Usage *usage = note_usage(allocation, access);
  if (usage->moves) return;
  access->at_base = access->address == allocation->address;

  uint64_t element_bytes = parameter_of(kernel, launch->pointers[at].parameter).element_bytes;
  access->names_part =
      has_offset(launch, allocation, element_bytes ? element_bytes : sizeof(float), usage->numbers_change);
}

void kernel_add_accesses(Kernels *kernels, const Arguments *arguments, Accesses *accesses) {
  Kernel *kernel = kernel_of(kernels, arguments);
  Launch launch;
  take_apart(kernels, kernel, arguments, &launch);
  kernels->lost_track |= arguments->is_cut;
  if (!kernels->lost_track) learn_output(kernel, &launch);
  for (size_t at = 0; at < launch.pointer_count; at++) {
    Access access = {.address = launch.pointers[at].address,
                     .origin = hash_mix(arguments->function, at),
                     .scalars = (uint32_t)launch.numbers_hash,
                     .use = use_of(kernel, &launch, at, arguments->is_cut),
                     .doubtful = launch.pointers[at].doubtful};
    judge_extent(kernel, &launch, at, &access);
    ARRAY_PUSH(*accesses, access);
    launch.pointers[at].allocation->touched = true;
  }
}
