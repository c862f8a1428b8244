// Hooks on every kind of allocation and free.
#include <string.h>

#include "preload/base/window.h"
#include "preload/hooks/hook.h"
#include "preload/objects/address.h"
#include "preload/objects/capture.h"
#include "preload/objects/handle_map.h"
#include "preload/recorder/memory_levels.h"

static HandleIds pool_ids;

static void at(Call *call, uint64_t address, size_t bytes) {
  call->record.memory.address = address;
  call->record.memory.bytes = bytes;
}

// `address` points to the call's result, a CUdeviceptr or a host pointer.
static CUresult allocated(Call *call, CUresult result, const void *address, size_t bytes) {
  at(call, 0, bytes);
  // A pool's blocks are too cheap to add a question to, and change nothing on the device.
  CallKind kind = call->api->kind;
  if (kind == KIND_ALLOC_DEVICE || kind == KIND_ALLOC_MAPPED ||
      (kind == KIND_ALLOC_POOL && result != CUDA_SUCCESS))
    levels_after_allocation(call);
  if (result != CUDA_SUCCESS || !address) return result;
  memcpy(&call->record.memory.address, address, sizeof(uint64_t));
  // If the window closed meanwhile, it is held in turn with the others that get its address in the pause.
  if (!window_open()) call->record.flags |= CALL_OUTSIDE_WINDOW;
  address_note_allocation(call->record.memory.address, bytes);
  return result;
}

HOOK(cuMemAlloc_v2, ONE, (CUdeviceptr *, address), (size_t, bytes)) {
  return allocated(call, FORWARD(address, bytes), address, bytes);
}

HOOK(cuMemAllocPitch_v2, ONE, (CUdeviceptr *, address), (size_t *, pitch), (size_t, width), (size_t, height),
     (unsigned, element_bytes)) {
  CUresult result = FORWARD(address, pitch, width, height, element_bytes);
  return allocated(call, result, address, (result == CUDA_SUCCESS ? *pitch : width) * height);
}

HOOK(cuMemAllocManaged, ONE, (CUdeviceptr *, address), (size_t, bytes), (unsigned, flags)) {
  return allocated(call, FORWARD(address, bytes, flags), address, bytes);
}

HOOK(cuMemAllocHost_v2, ONE, (void **, address), (size_t, bytes)) {
  return allocated(call, FORWARD(address, bytes), address, bytes);
}

HOOK(cuMemHostAlloc, ONE, (void **, address), (size_t, bytes), (unsigned, flags)) {
  return allocated(call, FORWARD(address, bytes, flags), address, bytes);
}

HOOK(cuMemHostRegister_v2, ONE, (void *, address), (size_t, bytes), (unsigned, flags)) {
  return allocated(call, FORWARD(address, bytes, flags), &address, bytes);
}

HOOK(cuMemMap, ONE, (CUdeviceptr, address), (size_t, bytes), (size_t, offset),
     (CUmemGenericAllocationHandle, memory), (unsigned long long, flags)) {
  return allocated(call, FORWARD(address, bytes, offset, memory, flags), &address, bytes);
}

static size_t element_bytes(CUarray_format format) {
  if (format == CU_AD_FORMAT_UNSIGNED_INT16 || format == CU_AD_FORMAT_SIGNED_INT16 ||
      format == CU_AD_FORMAT_HALF)
    return 2;
  if (format == CU_AD_FORMAT_UNSIGNED_INT32 || format == CU_AD_FORMAT_SIGNED_INT32 ||
      format == CU_AD_FORMAT_FLOAT)
    return 4;
  return 1;
}

// An array has no address, so its handle stands in, and its size leaves out padding and smaller levels.
static CUresult array_created(Call *call, CUresult result, const void *handle,
                              const CUDA_ARRAY3D_DESCRIPTOR *shape) {
  if (result != CUDA_SUCCESS) return result;
  size_t elements = shape->Width * (shape->Height ? shape->Height : 1) * (shape->Depth ? shape->Depth : 1);
  at(call, 0, elements * shape->NumChannels * element_bytes(shape->Format));
  memcpy(&call->record.memory.address, handle, sizeof(uint64_t));
  call->record.flags |= MEMORY_ARRAY << CALL_DESTINATION_SHIFT;
  return result;
}

HOOK(cuArrayCreate_v2, ONE, (CUarray *, array), (const CUDA_ARRAY_DESCRIPTOR *, shape)) {
  CUresult result = FORWARD(array, shape);
  if (result != CUDA_SUCCESS) return result;
  CUDA_ARRAY3D_DESCRIPTOR flat = {.Width = shape->Width,
                                  .Height = shape->Height,
                                  .Format = shape->Format,
                                  .NumChannels = shape->NumChannels};
  return array_created(call, result, array, &flat);
}

HOOK(cuArray3DCreate_v2, ONE, (CUarray *, array), (const CUDA_ARRAY3D_DESCRIPTOR *, shape)) {
  return array_created(call, FORWARD(array, shape), array, shape);
}

HOOK(cuMipmappedArrayCreate, ONE, (CUmipmappedArray *, array), (const CUDA_ARRAY3D_DESCRIPTOR *, shape),
     (unsigned, levels)) {
  return array_created(call, FORWARD(array, shape, levels), array, shape);
}

#define FREE(symbol, Address)             \
  HOOK(symbol, ONE, (Address, address)) { \
    at(call, (uintptr_t)address, 0);      \
    return FORWARD(address);              \
  }

FREE(cuMemFree_v2, CUdeviceptr)
FREE(cuMemFreeHost, void *)
FREE(cuMemHostUnregister, void *)
FREE(cuArrayDestroy, CUarray)
FREE(cuMipmappedArrayDestroy, CUmipmappedArray)

HOOK(cuMemAllocAsync, PTSZ, (CUdeviceptr *, address), (size_t, bytes), (CUstream, stream)) {
  call_on_stream(call, stream);
  CUresult result = FORWARD(address, bytes, stream);
  CUmemoryPool pool = NULL;
  // Asking during a capture could invalidate it.
  if (result == CUDA_SUCCESS && call->context && !captures_are_open() &&
      DRIVER_OK(cuDeviceGetMemPool, &pool, call->context->device))
    call->record.object_id = handle_id(&pool_ids, pool);
  return allocated(call, result, address, bytes);
}

HOOK(cuMemAllocFromPoolAsync, PTSZ, (CUdeviceptr *, address), (size_t, bytes), (CUmemoryPool, pool),
     (CUstream, stream)) {
  call_on_stream(call, stream);
  call->record.object_id = handle_id(&pool_ids, pool);
  return allocated(call, FORWARD(address, bytes, pool, stream), address, bytes);
}

HOOK(cuMemFreeAsync, PTSZ, (CUdeviceptr, address), (CUstream, stream)) {
  call_on_stream(call, stream);
  at(call, address, 0);
  return FORWARD(address, stream);
}

HOOK(cuMemPoolCreate, ONE, (CUmemoryPool *, pool), (const CUmemPoolProps *, properties)) {
  CUresult result = FORWARD(pool, properties);
  if (result == CUDA_SUCCESS) call->record.object_id = handle_id_renew(&pool_ids, *pool);
  return result;
}

HOOK(cuMemPoolSetAttribute, ONE, (CUmemoryPool, pool), (CUmemPool_attribute, attribute), (void *, value)) {
  CUresult result = FORWARD(pool, attribute, value);
  call->record.object_id = handle_id(&pool_ids, pool);
  call->discard = result == CUDA_SUCCESS && attribute != CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
  if (result == CUDA_SUCCESS && !call->discard) {
    cuuint64_t threshold = *(const cuuint64_t *)value;
    at(call, 0, threshold > INT64_MAX ? INT64_MAX : threshold);  // "never" must not turn negative in SQLite
  }
  return result;
}

HOOK(cuMemPoolTrimTo, ONE, (CUmemoryPool, pool), (size_t, kept_bytes)) {
  call->record.object_id = handle_id(&pool_ids, pool);
  at(call, 0, kept_bytes);
  return FORWARD(pool, kept_bytes);
}

HOOK(cuMemPoolDestroy, ONE, (CUmemoryPool, pool)) {
  call->record.object_id = handle_id(&pool_ids, pool);
  return FORWARD(pool);
}

HOOK(cuMemUnmap, ONE, (CUdeviceptr, address), (size_t, bytes)) {
  at(call, address, bytes);
  return FORWARD(address, bytes);
}

HOOK(cuMemAddressReserve, ONE, (CUdeviceptr *, address), (size_t, bytes), (size_t, alignment),
     (CUdeviceptr, wish), (unsigned long long, flags)) {
  CUresult result = FORWARD(address, bytes, alignment, wish, flags);
  at(call, result == CUDA_SUCCESS ? *address : 0, bytes);
  return result;
}

HOOK(cuMemAddressFree, ONE, (CUdeviceptr, address), (size_t, bytes)) {
  at(call, address, bytes);
  return FORWARD(address, bytes);
}

HOOK(cuMemCreate, ONE, (CUmemGenericAllocationHandle *, memory), (size_t, bytes),
     (const CUmemAllocationProp *, properties), (unsigned long long, flags)) {
  at(call, 0, bytes);
  CUresult result = FORWARD(memory, bytes, properties, flags);
  if (result != CUDA_SUCCESS) levels_after_allocation(call);
  return result;
}

HOOK(cuMemRelease, ONE, (CUmemGenericAllocationHandle, memory)) { return FORWARD(memory); }

HOOK(cuMemSetAccess, ONE, (CUdeviceptr, address), (size_t, bytes), (const CUmemAccessDesc *, access),
     (size_t, count)) {
  at(call, address, bytes);
  return FORWARD(address, bytes, access, count);
}
