// Closes every descriptor above 2, puts its own files on 3..66, runs 60 kernels and
// verifies that each file is still open with its identity, offset and bytes intact.
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <cstdio>
#include <cstdlib>
#include <cstring>
__global__ void marker(int *n) { atomicAdd(n, 1); }
enum { FILES = 64, SIZE = 8192, OFFSET = 100 };
static int fds[FILES];
static ino_t inodes[FILES];
static char want[SIZE], got[SIZE + 1];
static bool intact(int i) {
  struct stat st;
  memset(want, '0' + i, SIZE);
  return fstat(fds[i], &st) == 0 && st.st_ino == inodes[i] && lseek(fds[i], 0, SEEK_CUR) == OFFSET &&
         pread(fds[i], got, sizeof got, 0) == SIZE && memcmp(got, want, SIZE) == 0;
}
int main() {
  usleep(100000);
  if (syscall(SYS_close_range, 3u, ~0u, 0u) != 0)
    for (int fd = 3; fd < 65536; fd++) close(fd);
  for (int i = 0; i < FILES; i++) {
    char path[] = "/tmp/reuse_fds.XXXXXX";
    struct stat st;
    memset(want, '0' + i, SIZE);
    if ((fds[i] = mkstemp(path)) < 0 || write(fds[i], want, SIZE) != SIZE || fstat(fds[i], &st)) return 2;
    inodes[i] = st.st_ino;
    lseek(fds[i], OFFSET, SEEK_SET);
    unlink(path);
  }
  printf("descriptors %d..%d\n", fds[0], fds[FILES - 1]);
  int *d = nullptr, n = -1, good = 0;
  cudaMalloc(&d, sizeof n);
  cudaMemset(d, 0, sizeof n);
  for (int burst = 0; burst < 3; burst++) {
    for (int i = 0; i < 20; i++) marker<<<1, 1>>>(d);
    cudaMemcpy(&n, d, sizeof n, cudaMemcpyDeviceToHost);
    usleep(400000);
    good = 0;
    for (int i = 0; i < FILES; i++) good += intact(i);
    printf("%d kernels, %d files intact, %s\n", n, good, cudaGetErrorName(cudaGetLastError()));
  }
  return good != FILES;
}
