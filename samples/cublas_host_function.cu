// Fault: after each cuBLAS product a host function spends 5 ms on a progress report, and the
// stream waits for it.
// Fix: the host function only wakes a worker thread.
#include "matrix_product.h"
#include "workers.h"

constexpr int STEPS = 90;

static void CUDART_CB write_report(void *) { host_work(0.005); }

int main(int argc, char **argv) {
  bool slow = parse_slow(argc, argv);
  cudaStream_t stream = new_stream();
  cublasHandle_t blas;
  CHECK(cublasCreate(&blas));
  CHECK(cublasSetStream(blas, stream));
  MatrixProduct product;
  product.enqueue(blas);
  FINISH();

  double start = now();
  {
    Workers reporters(4, write_report);
    for (int step = 0; step < STEPS; step++) {
      product.enqueue(blas);
      if (slow)
        CHECK(cudaLaunchHostFunc(stream, write_report, nullptr));  // blame
      else
        CHECK(cudaLaunchHostFunc(stream, Workers::notify, &reporters));
    }
    FINISH();
  }
  printf("seconds=%.4f\n", now() - start);
}
