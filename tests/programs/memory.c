// Every kind of allocation, copy and memset.
#include "tests/programs/program.h"

static void map_two_blocks(void) {
  CUdeviceptr range;
  CUmemGenericAllocationHandle handle;
  CHECK(cuMemAddressReserve(&range, 16 * MB, 0, 0, 0));
  CHECK(cuMemCreate(&handle, 8 * MB, &(CUmemAllocationProp){0}, 0));
  REPEAT(2) CHECK(cuMemMap(range + i * 8 * MB, 8 * MB, 0, handle, 0));  // @mapped
  CHECK(cuMemUnmap(range, 16 * MB));
  CHECK(cuMemRelease(handle));
  CHECK(cuMemAddressFree(range, 16 * MB));
}

static void use_pools(CUstream stream) {
  CUdeviceptr first, second;
  CUmemoryPool own, standard;
  CHECK(cuMemPoolCreate(&own, &(CUmemPoolProps){0}));
  CHECK(cuDeviceGetDefaultMemPool(&standard, 0));
  CHECK(cuMemPoolSetAttribute(standard, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &(cuuint64_t){64 * MB}));
  CHECK(cuMemAllocAsync(&first, 6 * MB, stream));                // @default-pool
  CHECK(cuMemAllocFromPoolAsync(&second, 7 * MB, own, stream));  // @own-pool
  CHECK(cuMemFreeAsync(first, stream));
  CHECK(cuMemFreeAsync(second, stream));
  CHECK(cuMemPoolDestroy(own));
}

static void allocations(void) {
  use_device(0);
  CUdeviceptr device, managed, pitched, huge;
  void *pinned, *plain = malloc(5 * MB);
  size_t pitch;
  CHECK(cuMemAlloc(&device, MB));                                    // @device
  CHECK(cuMemAllocPitch(&pitched, &pitch, 1000, 2048, 4));           // @pitched
  CHECK(cuMemAllocManaged(&managed, 3 * MB, CU_MEM_ATTACH_GLOBAL));  // @managed
  CHECK(cuMemHostAlloc(&pinned, 4 * MB, 0));                         // @pinned
  CHECK(cuMemHostRegister(plain, 5 * MB, 0));                        // @registered
  EXPECT(CUDA_ERROR_OUT_OF_MEMORY, cuMemAlloc(&huge, MB << 26));     // @huge
  use_pools(new_stream(CU_STREAM_DEFAULT));
  map_two_blocks();
  CHECK(cuMemHostUnregister(plain));
  CHECK(cuMemFreeHost(pinned));
  CHECK(cuMemFree(managed));
  CHECK(cuMemFree(device));
  free(plain);
}

static void copies(void) {
  use_device(0);
  CUstream stream = new_stream(CU_STREAM_DEFAULT);
  CUdeviceptr a = device_memory(MB), b = device_memory(MB), managed;
  char *pinned = pinned_memory(MB), *pageable = malloc(MB);
  CHECK(cuMemAllocManaged(&managed, MB, CU_MEM_ATTACH_GLOBAL));
  CHECK(cuMemcpyHtoD(a, pageable, 1000));
  CHECK(cuMemcpyHtoDAsync(a, pinned + 8, 2000, stream));
  CHECK(cuMemcpyDtoH(pinned, a, 3000));
  CHECK(cuMemcpyDtoDAsync(b, a, 4000, stream));
  CHECK(cuMemcpyAsync((CUdeviceptr)pageable, b, 5000, stream));
  CHECK(cuMemcpy(managed, (CUdeviceptr)pinned, 6000));
  CHECK(cuMemcpyPeerAsync(b, gpu.context, a, gpu.context, 7000, stream));
  CHECK(cuMemHostRegister(pageable, MB, 0));
  CHECK(cuMemcpyHtoDAsync(a, pageable, 8000, stream));
  CHECK(cuMemHostUnregister(pageable));
  CHECK(cuMemcpyHtoDAsync(a, pageable, 9000, stream));
  SYNC();
  free(pageable);
}

static void shapes(void) {
  use_device(0);
  CUdeviceptr a = device_memory(MB), b = device_memory(MB);
#define SIDES                                                             \
  .srcMemoryType = CU_MEMORYTYPE_DEVICE, .srcDevice = a, .srcPitch = 512, \
  .dstMemoryType = CU_MEMORYTYPE_DEVICE, .dstDevice = b, .dstPitch = 256
  CHECK(cuMemcpy2DAsync(
      &(CUDA_MEMCPY2D){SIDES, .dstXInBytes = 8, .dstY = 2, .WidthInBytes = 100, .Height = 10}, NULL));
  CHECK(cuMemcpy3D(&(CUDA_MEMCPY3D){SIDES, .srcHeight = 10, .dstHeight = 10, .WidthInBytes = 100,
                                    .Height = 10, .Depth = 3}));
  CUmemcpyAttributes in_order = {.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
  CHECK(cuMemcpyBatchAsync((CUdeviceptr[]){b, b + 4096}, (CUdeviceptr[]){a, a + 4096}, (size_t[]){300, 400},
                           2, &in_order, &(size_t){0}, 1, new_stream(0)));
  CHECK(cuMemsetD8(b, 0, 10));
  CHECK(cuMemsetD16Async(b, 0, 10, NULL));
  CHECK(cuMemsetD32(b, 0, 10));
  CHECK(cuMemsetD2D32Async(b, 256, 0, 10, 5, NULL));
  SYNC();
}

// The Nth copy has N units, and takes N milliseconds.
static void between_devices(void) {
  const size_t unit = 1000 * MS;
  use_device(1);
  CUcontext other = gpu.context;
  CUdeviceptr far = device_memory(9 * unit);
  use_device(0);
  CUdeviceptr near = device_memory(9 * unit), beside = device_memory(9 * unit);
  CUstream stream = new_stream(CU_STREAM_DEFAULT);
#define ACROSS(count)                                                                             \
  .srcMemoryType = CU_MEMORYTYPE_DEVICE, .srcDevice = far, .dstMemoryType = CU_MEMORYTYPE_DEVICE, \
  .dstDevice = near, .WidthInBytes = (count)*unit, .Height = 1
  CUmemcpyAttributes in_order = {.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
  CHECK(cuMemcpyPeer(near, gpu.context, far, other, unit));
  CHECK(cuMemcpyPeerAsync(near, gpu.context, far, other, 2 * unit, stream));
  CHECK(cuMemcpy3DPeerAsync(
      &(CUDA_MEMCPY3D_PEER){ACROSS(3), .Depth = 1, .srcContext = other, .dstContext = gpu.context}, stream));
  CHECK(cuMemcpyDtoDAsync(far, near, 4 * unit, stream));
  CHECK(cuMemcpyAsync(near, far, 5 * unit, stream));
  CHECK(cuMemcpy2DAsync(&(CUDA_MEMCPY2D){ACROSS(6)}, stream));
  CHECK(cuMemcpyBatchAsync((CUdeviceptr[]){beside, near}, (CUdeviceptr[]){near, far},
                           (size_t[]){unit, 6 * unit}, 2, &in_order, &(size_t){0}, 1, stream));
  CHECK(cuMemcpyPeerAsync(near, gpu.context, beside, gpu.context, 8 * unit, stream));
  CHECK(cuMemcpyDtoDAsync(near, beside, 9 * unit, stream));
  SYNC();
}

static void arrays(void) {
  use_device(0);
  CUarray array;
  void *host = pinned_memory(MB);
  CHECK(cuArrayCreate(&array, &(CUDA_ARRAY_DESCRIPTOR){100, 10, CU_AD_FORMAT_FLOAT, 2}));
  CHECK(cuMemcpyHtoA(array, 0, host, 300));
  CHECK(cuMemcpyAtoHAsync(host, array, 0, 400, NULL));
  CHECK(cuArrayDestroy(array));
}

static void hints_and_values(void) {
  use_device(0);
  CUdeviceptr managed;
  CHECK(cuMemAllocManaged(&managed, MB, CU_MEM_ATTACH_GLOBAL));
  CHECK(cuMemPrefetchAsync(managed, 4096, (CUmemLocation){CU_MEM_LOCATION_TYPE_DEVICE, 0}, 0, NULL));
  CHECK(cuStreamWriteValue32(NULL, managed + 8, 1, 0));
  CHECK(cuStreamWaitValue64(NULL, managed + 16, 0, 0));
}

SCENARIOS(SCENARIO(arrays), SCENARIO(hints_and_values), SCENARIO(allocations), SCENARIO(copies),
          SCENARIO(shapes), SCENARIO(between_devices))
