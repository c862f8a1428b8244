// Four children run ten kernels each, and end at once: by _exit, abort, a bad pointer and SIGTERM.
// Exits with 3, since their last GPU times may be missing.
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "target.h"

static int *volatile nowhere;

static void run_child(void (*end)()) {
  pid_t child = fork();
  if (child == 0) {
    int *counter = new_counter();
    launch_markers(counter, 10);
    print_counter("kernels", counter);
    end();
  }
  int status = 0;
  CHECK(waitpid(child, &status, 0) != child);
  printf("%s %d\n", WIFEXITED(status) ? "exit" : "signal",
         WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
  fflush(stdout);
}

int main() {
  rlimit no_core = {0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  run_child([] { _exit(7); });
  run_child([] { abort(); });
  run_child([] { *nowhere = 1; });
  run_child([] { raise(SIGTERM); });
  return 3;
}
