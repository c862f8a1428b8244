// Faults, in every frame: a marker kernel on the legacy default stream makes four tiles run one at
// a time, a host function holds up its stream for 8 ms, and a pinned buffer is allocated and freed.
// Fix: mark on the tile's stream, hand the host work to a thread, and keep the buffer.
#include "workers.h"

constexpr int FRAMES = 24, TILES = 4;
constexpr size_t BYTES = 8 << 20;

static void CUDART_CB write_metadata(void *) { host_work(0.008); }

static void upload(void *image, void *staging, cudaStream_t stream) {
  CHECK(cudaMemcpyAsync(image, staging, BYTES, cudaMemcpyHostToDevice, stream));
  CHECK(cudaStreamSynchronize(stream));
}

int main(int argc, char **argv) {
  bool slow = parse_slow(argc, argv);
  cudaStream_t streams[TILES];
  for (cudaStream_t &stream : streams) CHECK(cudaStreamCreate(&stream));
  void *image, *kept;
  CHECK(cudaMalloc(&image, BYTES));
  CHECK(cudaMallocHost(&kept, BYTES));
  spin<<<GRID, BLOCK, 0, streams[0]>>>(100 * US);
  upload(image, kept, streams[0]);
  Workers writers(2, write_metadata);

  double start = now();
  for (int frame = 0; frame < FRAMES; frame++) {
    if (slow) {
      void *staging;
      CHECK(cudaMallocHost(&staging, BYTES));  // also: allocation-churn
      upload(image, staging, streams[0]);
      CHECK(cudaFreeHost(staging));  // also: allocation-churn
    } else {
      upload(image, kept, streams[0]);
    }
    for (cudaStream_t stream : streams) {
      spin<<<GRID, BLOCK, 0, stream>>>(7 * MS);
      spin<<<1, 1, 0, slow ? cudaStreamLegacy : stream>>>(1 * US);  // blame
    }
    if (slow)
      CHECK(cudaLaunchHostFunc(streams[0], write_metadata, nullptr));  // also: callback-serialization
    else
      CHECK(cudaLaunchHostFunc(streams[0], Workers::notify, &writers));
    FINISH();
  }
  printf("seconds=%.4f\n", now() - start);
}
