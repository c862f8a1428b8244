// No fault: a server answers each request in 5 ms, and waits 45 ms for the next one from its
// client, a child process on a socket pair. Both variants do the same.
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include "produce.h"

constexpr int REQUESTS = 20;

static bool receive(int peer, int *message) { return read(peer, message, sizeof(int)) == sizeof(int); }
static void transmit(int peer, int message) { CHECK(write(peer, &message, sizeof(int)) != sizeof(int)); }

static void run_client(int server) {
  for (int request = 1, answer; receive(server, &answer) && request <= REQUESTS; request++) {
    usleep(45000);
    transmit(server, request);
  }
  _exit(0);
}

int main(int argc, char **argv) {
  parse_slow(argc, argv);
  int ends[2];
  CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
  pid_t child = fork();
  CHECK(child < 0);
  close(ends[child == 0 ? 0 : 1]);
  if (child == 0) run_client(ends[1]);

  cudaStream_t stream = new_stream();
  int client = ends[0], *result, *answer;
  CHECK(cudaMalloc(&result, BYTES));
  CHECK(cudaMallocHost(&answer, sizeof(int)));
  produce<<<GRID, BLOCK, 0, stream>>>(result, 0, 100 * US);
  FINISH();

  double start = now();
  transmit(client, 0);  // ready
  for (int request; receive(client, &request);) {
    produce<<<GRID, BLOCK, 0, stream>>>(result, request, 5 * MS);
    CHECK(cudaMemcpyAsync(answer, result, sizeof(int), cudaMemcpyDeviceToHost, stream));
    CHECK(cudaStreamSynchronize(stream));
    transmit(client, *answer);
  }
  waitpid(child, nullptr, 0);
  printf("seconds=%.4f\n", now() - start);
}
