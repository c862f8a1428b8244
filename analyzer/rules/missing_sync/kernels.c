#include "analyzer/rules/missing_sync/kernels.h"

#include "analyzer/software/signature.h"
#include "analyzer/util/hash.h"

enum {

  CHUNK_INDEXES = 16,
  LEAST_OFFSET = 64,
  OFFSET_ALIGNMENT = 16,
  MOST_FIXED_PARTS = 4,
};

typedef struct {
  Signature signature;
  Convention convention;
  bool is_library;
  uint64_t loose_structs;  // a bit for each parameter
  uint64_t writes;         // a bit for each pointer, in order, that was the first to use fresh memory
} Kernel;

struct Kernels {
  const Model *model;
  LiveMemory *memory;

  Map index_by_function;
  ARRAY(Kernel) known;

  uint64_t last_memset;
  bool lost_track;
};

typedef struct {
  uint64_t address;
  Allocation *allocation;
  unsigned parameter;
} Pointer;

// One launch, taken apart.
typedef struct {
  Pointer pointers[MAX_ARGUMENT_WORDS];
  uint32_t numbers[MAX_ARGUMENT_WORDS];
  size_t pointer_count, number_count;
  uint64_t numbers_hash;
  bool is_cut;  // it has more pointers than these
} Launch;

Kernels *kernels_create(const Model *model, LiveMemory *memory) {
  Kernels *kernels = allocate(1, sizeof *kernels);
  *kernels = (Kernels){.model = model, .memory = memory};
  return kernels;
}

void kernels_destroy(Kernels *kernels) {
  map_free(&kernels->index_by_function);

  free(kernels->known.items);
  free(kernels);
}

void kernels_note_memset(Kernels *kernels, uint64_t address) { kernels->last_memset = address; }
void kernels_lose_track(Kernels *kernels) { kernels->lost_track = true; }

static Kernel describe_kernel(const Model *model, const KernelArguments *arguments) {
  const KernelFunction *function = model_function(model, arguments->function);
  return (Kernel){
      .signature = signature_parse(function->name),
      .convention = function->sign.convention,
      .is_library = (function->sign.flags & KERNEL_LIBRARY) || stack_traits(model, arguments->stack).library,
      .loose_structs = function->sign.flags & KERNEL_LOOSE_STRUCTS ? function->large_parameters : 0};
}

static Kernel *kernel_of(Kernels *kernels, const KernelArguments *arguments) {
  int64_t *index = map_slot(&kernels->index_by_function, arguments->function);
  if (!*index) {
    ARRAY_PUSH(kernels->known, describe_kernel(kernels->model, arguments));
    *index = (int64_t)kernels->known.count;
  }
  return &kernels->known.items[*index - 1];
}

bool kernel_polls(Kernels *kernels, const KernelArguments *arguments) {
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

static void keep_operands_at_end(const Kernels *kernels, const Kernel *kernel, Launch *launch) {
  if (kernel->convention < CONVENTION_OPERANDS_AT_END) return;
  size_t count = launch->pointer_count, from_end = 2;
  if (kernel->convention == CONVENTION_REDUCTION && count &&
      launch->pointers[count - 1].address == kernels->last_memset)
    from_end = 4;
  launch->pointer_count = count >= from_end ? 2 : 0;
  for (size_t i = 0; i < launch->pointer_count; i++)
    launch->pointers[i] = launch->pointers[count - from_end + i];
}

static void take_apart(Kernels *kernels, const Kernel *kernel, const KernelArguments *arguments,
                       Launch *launch) {
  launch->pointer_count = launch->number_count = launch->numbers_hash = 0;
  launch->is_cut = arguments->is_cut || kernel->loose_structs;
  for (size_t i = 0; i < arguments->word_count; i++) {
    uint64_t word = arguments->words[i], value = word & ARGUMENT_VALUE_MASK;
    unsigned parameter = word >> ARGUMENT_INDEX_SHIFT;
    if (word & ARGUMENT_SCALAR) {
      launch->numbers[launch->number_count++] = (uint32_t)value;
      launch->numbers_hash = hash_mix(launch->numbers_hash, value);
      continue;
    }
    if (!kernel_uses_parameter(model_function(kernels->model, arguments->function), parameter)) continue;
    Allocation *allocation = live_memory_find(kernels->memory, value);
    if (!allocation || ends_a_range(kernel, launch, allocation, value, parameter)) continue;
    launch->pointers[launch->pointer_count++] = (Pointer){value, allocation, parameter};
  }
  keep_operands_at_end(kernels, kernel, launch);
}

// Memory that nothing has filled yet is an output, where a launch has just one such pointer.
static void learn_output(Kernel *kernel, const Launch *launch, uint32_t seen_from) {
  uint64_t fresh = 0;
  for (size_t i = 0; i < launch->pointer_count; i++) {
    const Allocation *allocation = launch->pointers[i].allocation;
    if (!allocation->touched && allocation->call >= seen_from) fresh |= UINT64_C(1) << i;
  }
  if (__builtin_popcountll(fresh) == 1) kernel->writes |= fresh;
}

static Use use_of(const Kernel *kernel, const Launch *launch, size_t at, bool *lacks_const) {
  ParameterKind kind = parameter_of(kernel, launch->pointers[at].parameter).kind;
  if (kind == PARAMETER_CONST_POINTER) return USE_READ;
  if (kernel->convention == CONVENTION_REDUCTION) return at == 0 ? USE_READ : USE_WRITE;
  if (kernel->convention == CONVENTION_OUTPUT_FIRST) return at == 0 ? USE_WRITE : USE_READ;
  if (kernel->convention == CONVENTION_OUTPUT_LAST && at == launch->pointer_count - 1) return USE_WRITE;
  // A kernel must leave its result somewhere.
  if ((launch->pointer_count == 1 && !launch->is_cut) || (kernel->writes >> at & 1)) return USE_WRITE;
  if (kind != PARAMETER_POINTER || kernel->is_library) return USE_UNKNOWN;
  *lacks_const = true;
  return kernel->signature.has_const_pointer ? USE_WRITE : USE_MAY_WRITE;
}

static Usage *note_usage(Allocation *allocation, const Launch *launch, const Access *access) {
  Usage now = {.origin = (uint32_t)access->origin, .address = (uint32_t)access->address};
  for (size_t i = 0; i < launch->number_count && i < COMPARED_NUMBERS; i++)
    now.numbers[i] = (uint8_t)(launch->numbers[i] * 0x9e3779b1U >> 24);
  for (Usage *usage = allocation->usages; usage < allocation->usages + USAGES; usage++) {
    if (usage->origin != now.origin) continue;
    usage->moves |= usage->address != now.address;
    for (size_t i = 0; i < COMPARED_NUMBERS; i++)
      usage->changed |= (usage->numbers[i] != now.numbers[i]) << i;
    return usage;
  }
  Usage *added = &allocation->usages[allocation->usage_count++ % USAGES];
  *added = now;
  return added;
}

// An offset that changes from launch to launch, or a length that cuts the buffer into equal parts: a few, or
// any number where an index may choose among them.
static bool has_offset(const Launch *launch, const Allocation *allocation, uint64_t element_bytes,
                       Usage *usage) {
  bool cuts = false;
  for (size_t i = 0; i < launch->number_count; i++) {
    uint64_t number = launch->numbers[i], bytes = number * element_bytes;
    if (number < LEAST_OFFSET || bytes >= allocation->bytes) continue;
    bool round = number % OFFSET_ALIGNMENT == 0 || number % 1000 == 0;
    usage->offset_moves |= round && i < COMPARED_NUMBERS && (usage->changed >> i & 1);
    bool few = !allocation->is_pool && bytes * MOST_FIXED_PARTS >= allocation->bytes;
    cuts |= (few || (round && usage->changed)) && allocation->bytes % bytes == 0;
  }
  return cuts || usage->offset_moves;
}

// Whether the allocation holds another of the launch's arrays, so that its start is that of only one.
static bool shares_allocation(const Launch *launch, const Pointer *pointer) {
  for (const Pointer *other = launch->pointers; other < launch->pointers + launch->pointer_count; other++)
    if (other->allocation == pointer->allocation && other->address != pointer->address) return true;
  return false;
}

static void judge_extent(const Kernel *kernel, const Launch *launch, size_t at, Access *access) {
  Allocation *allocation = launch->pointers[at].allocation;
  if (kernel->is_library || kernel->convention) return;  // these are given the part itself
  Usage *usage = note_usage(allocation, launch, access);
  if (usage->moves) return;
  access->at_base =
      access->address == allocation->address && !shares_allocation(launch, &launch->pointers[at]);
  for (size_t i = 0; i < launch->number_count; i++)
    if (launch->numbers[i] < CHUNK_INDEXES) access->indexes |= 1U << launch->numbers[i];
  uint64_t element_bytes = parameter_of(kernel, launch->pointers[at].parameter).element_bytes;
  access->names_part = has_offset(launch, allocation, element_bytes ? element_bytes : sizeof(float), usage);
}

void kernel_add_accesses(Kernels *kernels, const KernelArguments *arguments, Accesses *accesses) {
  Kernel *kernel = kernel_of(kernels, arguments);
  Launch launch;
  take_apart(kernels, kernel, arguments, &launch);
  kernels->lost_track |= launch.is_cut;
  if (!kernels->lost_track && !kernel->is_library) learn_output(kernel, &launch, kernels->memory->seen_from);
  for (size_t at = 0; at < launch.pointer_count; at++) {
    bool lacks_const = false;
    Use use = use_of(kernel, &launch, at, &lacks_const);
    Access access = {.address = launch.pointers[at].address,
                     .origin = hash_mix(arguments->function, at),
                     .scalars = (uint32_t)launch.numbers_hash,
                     .use = use,
                     .lacks_const = lacks_const};
    judge_extent(kernel, &launch, at, &access);
    ARRAY_PUSH(*accesses, access);
    launch.pointers[at].allocation->touched = true;
  }
}
