// Forks twice after CUDA has started: one child leaves through exit(), the other
// re-executes this program and uses CUDA afresh. Parent 20 kernels, exec'd child 5.
#include <sys/wait.h>
#include <unistd.h>
#include <cstdio>
#include <cstdlib>
__global__ void marker(int *n) { atomicAdd(n, 1); }
static void work(const char *who, int launches) {
  int *d = nullptr, n = -1;
  cudaMalloc(&d, sizeof n);
  cudaMemset(d, 0, sizeof n);
  for (int i = 0; i < launches; i++) marker<<<1, 1>>>(d);
  cudaMemcpy(&n, d, sizeof n, cudaMemcpyDeviceToHost);
  printf("%s: %d kernels, %s\n", who, n, cudaGetErrorName(cudaGetLastError()));
  fflush(stdout);
}
static void reap(pid_t pid) {
  int status = -1;
  if (pid < 0 || waitpid(pid, &status, 0) != pid) exit(1);
  printf("child %s %d\n", WIFEXITED(status) ? "exited" : "got signal",
         WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
  fflush(stdout);
}
int main(int, char **argv) {
  if (getenv("FORK_CHILDREN_EXECED")) return work("exec'd child", 5), 6;
  work("parent", 10);
  pid_t pid = fork();
  if (pid == 0) {
    alarm(10);  // a child stuck in an exit handler is reported, not waited for
    puts("plain child: no CUDA");
    exit(5);
  }
  reap(pid);
  setenv("FORK_CHILDREN_EXECED", "1", 1);
  if ((pid = fork()) == 0) {
    execv("/proc/self/exe", argv);
    _exit(127);
  }
  reap(pid);
  work("parent", 10);
  printf("other children: %s\n", waitpid(-1, nullptr, WNOHANG) < 0 ? "none" : "some");
}
