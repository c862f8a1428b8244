// Allocations. Device memory is address space that cannot be read, so a tracer that reads it crashes.
#include <search.h>
#include <sys/mman.h>

#include "tests/sim/driver/driver.h"

static const size_t PITCH_ALIGNMENT = 512;

static void *allocations;  // a search tree
static List *collected;
static size_t device_bytes_taken;

static int compare_ranges(const void *left, const void *right) {
  const Allocation *a = left, *b = right;
  return a->address + a->bytes <= b->address ? -1 : b->address + b->bytes <= a->address;
}

void allocation_list(Allocation *allocation) { tsearch(allocation, &allocations, compare_ranges); }
void allocation_unlist(Allocation *allocation) { tdelete(allocation, &allocations, compare_ranges); }

Allocation *allocation_at(CUdeviceptr address) {
  Allocation **found = tfind(&(Allocation){.address = address, .bytes = 1}, &allocations, compare_ranges);
  return found ? *found : NULL;
}

int64_t allocation_cost(MemoryType type, size_t bytes) {
  bool locks_pages = type == PINNED || type == REGISTERED;
  return 100 * US + (int64_t)(bytes / (locks_pages ? 4 : 100));
}

static CUdeviceptr reserve(size_t bytes, int protection) {
  void *memory = mmap(NULL, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return memory == MAP_FAILED ? 0 : (CUdeviceptr)memory;
}

static Allocation *adopt(MemoryType type, CUdeviceptr address, size_t bytes) {
  Allocation *allocation = allocate(sizeof *allocation);
  *allocation = (Allocation){.address = address, .bytes = bytes, .type = type, .context = current_context()};
  allocation_list(allocation);
  if (type == DEVICE) device_bytes_taken += bytes;
  spend(allocation_cost(type, bytes));
  return allocation;
}

// SIM_OTHERS_GIB says how much other processes hold.
static size_t free_device_bytes(void) {
  const char *others = getenv("SIM_OTHERS_GIB");
  return DEVICE_BYTES - device_bytes_taken - (others ? strtoul(others, NULL, 10) << 30 : 0);
}

Allocation *allocation_new(MemoryType type, size_t bytes) {
  if (bytes > (type == DEVICE ? free_device_bytes() : DEVICE_BYTES)) return NULL;
  CUdeviceptr address = reserve(bytes, type == DEVICE ? PROT_NONE : PROT_READ | PROT_WRITE);
  return address ? adopt(type, address, bytes) : NULL;
}

void allocation_destroy(Allocation *allocation) {
  spend(allocation_cost(allocation->type, allocation->bytes) / 2);
  if (allocation->type == DEVICE) device_bytes_taken -= allocation->bytes;
  if (allocation->type != REGISTERED && allocation->type != MAPPED)
    munmap((void *)allocation->address, allocation->bytes);
  free(allocation);
}

static void collect(const void *node, VISIT visit, int depth) {
  if (visit == postorder || visit == leaf) list_add(collected, *(Allocation *const *)node);
}

void memory_free_context(CUcontext context) {
  List all = {0};
  collected = &all;
  twalk(allocations, collect);
  collected = NULL;
  for (size_t i = 0; i < all.count; i++) {
    Allocation *allocation = all.items[i];
    if (allocation->context != context || allocation->pool) continue;
    allocation_unlist(allocation);
    allocation_destroy(allocation);
  }
  list_clear(&all);
}

static CUresult obtain(void *address, MemoryType type, size_t bytes) {
  if (!address || !bytes) return CUDA_ERROR_INVALID_VALUE;
  TRY(capture_forbid_unsafe_call());
  const Allocation *allocation = allocation_new(type, bytes);
  if (!allocation) return CUDA_ERROR_OUT_OF_MEMORY;
  memcpy(address, &allocation->address, sizeof allocation->address);
  return CUDA_SUCCESS;
}

static CUresult obtain_pitched(CUdeviceptr *address, size_t *pitch, size_t width, size_t height) {
  TRY(ANSWER(pitch, (width + PITCH_ALIGNMENT - 1) / PITCH_ALIGNMENT * PITCH_ALIGNMENT));
  return obtain(address, DEVICE, *pitch * height);
}

static CUresult claim(MemoryType type, CUdeviceptr address, size_t bytes) {
  if (!address || !bytes || allocation_at(address)) return CUDA_ERROR_INVALID_VALUE;
  adopt(type, address, bytes);
  return CUDA_SUCCESS;
}

// Freeing waits for all of the context's work, unless the memory came from a pool.
static CUresult release(CUdeviceptr address, MemoryType type) {
  if (!address) return CUDA_SUCCESS;
  TRY(capture_forbid_unsafe_call());
  Allocation *allocation = allocation_at(address);
  if (!allocation || !allocation->pool) context_drain(current_context());
  allocation = allocation_at(address);  // the wait gave up the lock
  if (!allocation || allocation->address != address) return CUDA_ERROR_INVALID_VALUE;
  if ((allocation->type == MANAGED ? DEVICE : allocation->type) != type) return CUDA_ERROR_INVALID_VALUE;
  allocation_unlist(allocation);
  if (allocation->pool)
    pool_take_back(allocation);
  else
    allocation_destroy(allocation);
  return CUDA_SUCCESS;
}

static CUresult unmap(CUdeviceptr address, size_t bytes) {
  for (CUdeviceptr end = address + bytes; address < end;) {
    Allocation *allocation = allocation_at(address);
    if (!allocation || allocation->type != MAPPED) return CUDA_ERROR_INVALID_VALUE;
    address += allocation->bytes;
    allocation_unlist(allocation);
    allocation_destroy(allocation);
  }
  return CUDA_SUCCESS;
}

static CUresult pointer_attribute(void *value, CUpointer_attribute attribute, const Allocation *allocation) {
  MemoryType type = allocation->type;
  unsigned place = type == PINNED || type == REGISTERED ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      return ANSWER((unsigned *)value, type == PAGEABLE ? 0 : place);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
      return ANSWER((unsigned *)value, type == MANAGED);
    case CU_POINTER_ATTRIBUTE_CONTEXT:
      return ANSWER((CUcontext *)value, allocation->context);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
      return ANSWER((int *)value, allocation->context ? allocation->context->device : CU_DEVICE_INVALID);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
      return ANSWER((CUdeviceptr *)value, allocation->address);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
      return ANSWER((size_t *)value, allocation->bytes);
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
      return ANSWER((CUmemoryPool *)value, allocation->pool);
    default:
      return CUDA_ERROR_INVALID_VALUE;
  }
}

// Unlike cuPointerGetAttribute, this succeeds on memory that CUDA does not know.
static CUresult pointer_attributes(unsigned count, const CUpointer_attribute *attributes, void **values,
                                   CUdeviceptr address) {
  static const Allocation unknown = {.type = PAGEABLE};
  const Allocation *allocation = allocation_at(address);
  for (unsigned i = 0; i < count; i++)
    TRY(pointer_attribute(values[i], attributes[i], allocation ? allocation : &unknown));
  return CUDA_SUCCESS;
}

CONTEXT_API(cuMemGetInfo_v2, (size_t * free_bytes, size_t *total_bytes),
            (*total_bytes = DEVICE_BYTES, ANSWER(free_bytes, free_device_bytes())))
CONTEXT_API(cuMemAlloc_v2, (CUdeviceptr * address, size_t bytes), obtain(address, DEVICE, bytes))
CONTEXT_API(cuMemAllocPitch_v2,
            (CUdeviceptr * address, size_t *pitch, size_t width, size_t height, unsigned element),
            obtain_pitched(address, pitch, width, height))
CONTEXT_API(cuMemAllocManaged, (CUdeviceptr * address, size_t bytes, unsigned flags),
            obtain(address, MANAGED, bytes))
CONTEXT_API(cuMemAllocHost_v2, (void **address, size_t bytes), obtain(address, PINNED, bytes))
CONTEXT_API(cuMemHostAlloc, (void **address, size_t bytes, unsigned flags), obtain(address, PINNED, bytes))
CONTEXT_API(cuMemHostRegister_v2, (void *address, size_t bytes, unsigned flags),
            claim(REGISTERED, (CUdeviceptr)address, bytes))
CONTEXT_API(cuMemFree_v2, (CUdeviceptr address), release(address, DEVICE))
CONTEXT_API(cuMemFreeHost, (void *address), release((CUdeviceptr)address, PINNED))
CONTEXT_API(cuMemHostUnregister, (void *address), release((CUdeviceptr)address, REGISTERED))
API(cuMemAddressReserve,
    (CUdeviceptr * address, size_t bytes, size_t alignment, CUdeviceptr hint, unsigned long long flags),
    ANSWER(address, reserve(bytes, PROT_NONE)))
API(cuMemAddressFree, (CUdeviceptr address, size_t bytes),
    munmap((void *)address, bytes) ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS)
API(cuMemCreate,
    (CUmemGenericAllocationHandle * handle, size_t bytes, const CUmemAllocationProp *properties,
     unsigned long long flags),
    ANSWER(handle, bytes))
API(cuMemRelease, (CUmemGenericAllocationHandle handle), CUDA_SUCCESS)
API(cuMemMap,
    (CUdeviceptr address, size_t bytes, size_t offset, CUmemGenericAllocationHandle handle,
     unsigned long long flags),
    claim(MAPPED, address, bytes))
API(cuMemUnmap, (CUdeviceptr address, size_t bytes), unmap(address, bytes))
API(cuMemSetAccess, (CUdeviceptr address, size_t bytes, const CUmemAccessDesc *access, size_t count),
    CUDA_SUCCESS)
API(cuPointerGetAttributes,
    (unsigned count, CUpointer_attribute *attributes, void **values, CUdeviceptr address),
    pointer_attributes(count, attributes, values, address))
API(cuPointerGetAttribute, (void *value, CUpointer_attribute attribute, CUdeviceptr address),
    allocation_at(address) ? pointer_attribute(value, attribute, allocation_at(address))
                           : CUDA_ERROR_INVALID_VALUE)
CONTEXT_API(cuArrayCreate_v2, (CUarray * array, const CUDA_ARRAY_DESCRIPTOR *shape),
            obtain(array, DEVICE, shape->Width))
CONTEXT_API(cuArrayDestroy, (CUarray array), release((CUdeviceptr)array, DEVICE))
