// Moves the same numbers through a 2D copy, an array, a 3D copy, a batch of copies and a symbol, with a
// kernel after each, and checks that they arrive.
#include <numeric>
#include <vector>

#include "target.h"

constexpr size_t COLUMNS = 50, ROWS = 12, LAYERS = 3, COUNT = COLUMNS * ROWS;
constexpr size_t ROW_BYTES = COLUMNS * sizeof(int), BYTES = COUNT * sizeof(int);

__device__ int symbol[COUNT];

static void through_pitched(int *to, int *from, cudaStream_t stream) {
  void *device;
  size_t pitch;
  CHECK(cudaMallocPitch(&device, &pitch, ROW_BYTES, ROWS));
  CHECK(cudaMemset2DAsync(device, pitch, 0, ROW_BYTES, ROWS, stream));
  CHECK(cudaMemcpy2DAsync(device, pitch, from, ROW_BYTES, ROW_BYTES, ROWS, cudaMemcpyHostToDevice, stream));
  CHECK(cudaMemcpy2DAsync(to, ROW_BYTES, device, pitch, ROW_BYTES, ROWS, cudaMemcpyDefault, stream));
}

static void through_array(int *to, int *from, cudaStream_t) {
  cudaArray_t array;
  cudaChannelFormatDesc format = cudaCreateChannelDesc<int>();
  CHECK(cudaMallocArray(&array, &format, COLUMNS, ROWS));
  CHECK(cudaMemcpy2DToArray(array, 0, 0, from, ROW_BYTES, ROW_BYTES, ROWS, cudaMemcpyHostToDevice));
  CHECK(cudaMemcpy2DFromArray(to, ROW_BYTES, array, 0, 0, ROW_BYTES, ROWS, cudaMemcpyDeviceToHost));
  CHECK(cudaFreeArray(array));
}

static void through_volume(int *to, int *from, cudaStream_t stream) {
  cudaMemcpy3DParms copy = {};
  copy.extent = make_cudaExtent(ROW_BYTES, ROWS / LAYERS, LAYERS);
  copy.kind = cudaMemcpyDefault;
  copy.srcPtr = make_cudaPitchedPtr(from, ROW_BYTES, ROW_BYTES, ROWS / LAYERS);
  CHECK(cudaMalloc3D(&copy.dstPtr, copy.extent));
  CHECK(cudaMemcpy3DAsync(&copy, stream));
  copy.srcPtr = copy.dstPtr;
  copy.dstPtr = make_cudaPitchedPtr(to, ROW_BYTES, ROW_BYTES, ROWS / LAYERS);
  CHECK(cudaMemcpy3DAsync(&copy, stream));
}

static void through_batch(int *to, int *from, cudaStream_t stream) {
  int *device;
  CHECK(cudaMalloc(&device, BYTES));
  void *destinations[] = {device, device + COUNT / 2};
  const void *sources[] = {from, from + COUNT / 2};
  size_t sizes[] = {BYTES / 2, BYTES / 2}, first_with_attributes = 0;
  cudaMemcpyAttributes attributes = {cudaMemcpySrcAccessOrderStream};
  CHECK(
      cudaMemcpyBatchAsync(destinations, sources, sizes, 2, &attributes, &first_with_attributes, 1, stream));
  CHECK(cudaMemcpyAsync(to, device, BYTES, cudaMemcpyDeviceToHost, stream));
}

static void through_symbol(int *to, int *from, cudaStream_t) {
  CHECK(cudaMemcpyToSymbol(symbol, from, BYTES));
  CHECK(cudaMemcpyFromSymbol(to, symbol, BYTES));
}

int main() {
  int *counter = new_counter(), *numbers;
  cudaStream_t stream = new_stream();
  CHECK(cudaMallocHost(&numbers, BYTES));
  std::iota(numbers, numbers + COUNT, 1);
  for (auto move : {through_pitched, through_array, through_volume, through_batch, through_symbol}) {
    std::vector<int> arrived(COUNT);
    move(arrived.data(), numbers, stream);
    launch_markers(counter, 1, stream);
    print_counter("kernels", counter);
    puts(arrived == std::vector<int>(numbers, numbers + COUNT) ? "intact" : "damaged");
  }
}
