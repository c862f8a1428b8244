// Stream-ordered pools. A pool keeps freed blocks, and at each sync releases those above its threshold.
#include "tests/sim/driver/driver.h"

struct CUmemPoolHandle_st {
  Object object;
  cuuint64_t threshold, reserved_bytes;
  List free_blocks;
};

static CUmemoryPool default_pools[MAX_DEVICES], current_pools[MAX_DEVICES];

static CUmemoryPool pool_new(void) { return object_new(POOL, sizeof(struct CUmemPoolHandle_st)); }

static CUmemoryPool default_pool(CUdevice device) {
  if (!default_pools[device]) default_pools[device] = pool_new();
  return default_pools[device];
}

static CUmemoryPool current_pool(CUdevice device) {
  return current_pools[device] ? current_pools[device] : default_pool(device);
}

static CUresult trim(CUmemoryPool pool, size_t keep_bytes) {
  CHECK_HANDLE(pool, POOL);
  while (pool->free_blocks.count && pool->reserved_bytes > keep_bytes) {
    Allocation *block = pool->free_blocks.items[--pool->free_blocks.count];
    pool->reserved_bytes -= block->bytes;
    allocation_destroy(block);
  }
  return CUDA_SUCCESS;
}

void pools_release_at_sync(void) { FOR_EACH(CUmemoryPool, pool, POOL) trim(pool, pool->threshold); }

void pool_take_back(Allocation *block) { list_add(&block->pool->free_blocks, block); }

static Allocation *take_block(CUmemoryPool pool, size_t bytes) {
  List *blocks = &pool->free_blocks;
  for (size_t i = 0; i < blocks->count; i++) {
    Allocation *block = blocks->items[i];
    if (block->bytes != bytes) continue;
    blocks->items[i] = blocks->items[--blocks->count];
    allocation_list(block);
    return block;
  }
  Allocation *block = allocation_new(DEVICE, bytes);
  if (!block) return NULL;
  block->pool = pool;
  pool->reserved_bytes += bytes;
  return block;
}

static CUresult obtain(CUdeviceptr *address, size_t bytes, CUmemoryPool pool, CUstream stream) {
  TRY(stream_use(&stream));
  if (!address || !bytes) return CUDA_ERROR_INVALID_VALUE;
  const Allocation *block = take_block(pool ? pool : current_pool(stream->object.context->device), bytes);
  if (!block) return CUDA_ERROR_OUT_OF_MEMORY;
  *address = block->address;
  spend(US);
  Work node = {.type = CU_GRAPH_NODE_TYPE_MEM_ALLOC, .alloc = {.bytesize = bytes, .dptr = *address}};
  return stream->capture ? capture_work(stream, &node) : CUDA_SUCCESS;
}

static CUresult release(CUdeviceptr address, CUstream stream) {
  TRY(stream_use(&stream));
  Allocation *block = allocation_at(address);
  if (!block || block->address != address || block->type != DEVICE) return CUDA_ERROR_INVALID_VALUE;
  if (stream->capture)
    return capture_work(stream, &(Work){.type = CU_GRAPH_NODE_TYPE_MEM_FREE, .free.dptr = address});
  allocation_unlist(block);
  if (block->pool)
    pool_take_back(block);
  else
    allocation_destroy(block);
  return CUDA_SUCCESS;
}

static CUresult destroy(CUmemoryPool pool) {
  TRY(trim(pool, 0));
  list_clear(&pool->free_blocks);
  object_free(pool);
  return CUDA_SUCCESS;
}

static CUresult set_attribute(CUmemoryPool pool, CUmemPool_attribute attribute, const void *value) {
  CHECK_HANDLE(pool, POOL);
  if (attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD) pool->threshold = *(const cuuint64_t *)value;
  return CUDA_SUCCESS;
}

static CUresult get_attribute(CUmemoryPool pool, CUmemPool_attribute attribute, cuuint64_t *value) {
  CHECK_HANDLE(pool, POOL);
  if (attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD) return ANSWER(value, pool->threshold);
  if (attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT) return ANSWER(value, pool->reserved_bytes);
  return CUDA_ERROR_INVALID_VALUE;
}

API(cuDeviceGetDefaultMemPool, (CUmemoryPool * pool, CUdevice device),
    ON_DEVICE(device, ANSWER(pool, default_pool(device))))
API(cuDeviceGetMemPool, (CUmemoryPool * pool, CUdevice device),
    ON_DEVICE(device, ANSWER(pool, current_pool(device))))
API(cuDeviceSetMemPool, (CUdevice device, CUmemoryPool pool),
    ON_DEVICE(device, (current_pools[device] = pool, CUDA_SUCCESS)))
API(cuMemPoolCreate, (CUmemoryPool * pool, const CUmemPoolProps *properties), ANSWER(pool, pool_new()))
API(cuMemPoolDestroy, (CUmemoryPool pool), destroy(pool))
API(cuMemPoolTrimTo, (CUmemoryPool pool, size_t keep_bytes), trim(pool, keep_bytes))
API(cuMemPoolSetAttribute, (CUmemoryPool pool, CUmemPool_attribute attribute, void *value),
    set_attribute(pool, attribute, value))
API(cuMemPoolGetAttribute, (CUmemoryPool pool, CUmemPool_attribute attribute, void *value),
    get_attribute(pool, attribute, value))
STREAM_API(cuMemAllocAsync, (CUdeviceptr * address, size_t bytes, CUstream stream),
           obtain(address, bytes, NULL, stream))
STREAM_API(cuMemAllocFromPoolAsync, (CUdeviceptr * address, size_t bytes, CUmemoryPool pool, CUstream stream),
           IF_VALID(pool, POOL, obtain(address, bytes, pool, stream)))
STREAM_API(cuMemFreeAsync, (CUdeviceptr address, CUstream stream), release(address, stream))
