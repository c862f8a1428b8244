// Maps two blocks side by side in a reserved range, runs five kernels on each, and unmaps both with one call.
// Three rounds reuse the same addresses.
#include <cuda.h>

#include "target.h"

static void map_block(CUdeviceptr address, size_t bytes, const CUmemAllocationProp &properties) {
  CUmemGenericAllocationHandle block;
  CHECK(cuMemCreate(&block, bytes, &properties, 0));
  CHECK(cuMemMap(address, bytes, 0, block, 0));
  CHECK(cuMemRelease(block));
  CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CHECK(cuMemSetAccess(address, bytes, &access, 1));
}

int main() {
  CHECK(cudaFree(nullptr));
  CUmemAllocationProp properties = {};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
  size_t bytes;
  CUdeviceptr range;
  CHECK(cuMemGetAllocationGranularity(&bytes, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
  CHECK(cuMemAddressReserve(&range, 2 * bytes, 0, 0, 0));
  for (int round = 0; round < 3; round++) {
    for (CUdeviceptr address : {range, range + bytes}) {
      map_block(address, bytes, properties);
      CHECK(cuMemsetD32(address, round, 1));
      launch_markers(reinterpret_cast<int *>(address), 5);
      print_counter("block", reinterpret_cast<int *>(address));
    }
    CHECK(cuMemUnmap(range, 2 * bytes));
  }
  CHECK(cuMemAddressFree(range, 2 * bytes));
}
