#include "analyzer/run/child.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analyzer/util/memory.h"

enum { WITNESS_WAIT_NS = 30000000 };

// A signal that is sent to the process group, as Ctrl-C is, reaches the child by itself and must not be
// passed on. The witness is an idle process in the group: such a signal reaches it too.
static pid_t witness;
static int witness_socket = -1;

// All but faults and job control, which act on this process as they do on the child.
static sigset_t awaited_signals(void) {
  static const int left_alone[] = {SIGSEGV, SIGBUS,  SIGFPE,  SIGILL,  SIGTRAP,
                                   SIGSYS,  SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT};
  sigset_t signals;
  sigfillset(&signals);
  for (size_t i = 0; i < COUNT_OF(left_alone); i++) sigdelset(&signals, left_alone[i]);
  return signals;
}

static sigset_t only_signal(int number) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, number);
  return signals;
}

// SIGKILL cannot be passed on in any other way.
static pid_t fork_dependent(void) {
  pid_t parent = getpid();
  pid_t child = fork();
  if (child == 0) prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (child == 0 && getppid() != parent) _exit(EXIT_FAILURE);
  return child;
}

// Whoever reads from the program's pipes sees their end when the program closes them.
static void let_go_of_descriptors(void) {
  DIR *listing = opendir("/proc/self/fd");
  for (const struct dirent *entry; listing && (entry = readdir(listing));) {
    int descriptor = (int)strtol(entry->d_name, NULL, 10);
    if (descriptor != STDERR_FILENO && descriptor != dirfd(listing)) close(descriptor);
  }
  if (listing) closedir(listing);
  int filler = 0;
  while (filler >= 0 && filler <= STDERR_FILENO) filler = open("/dev/null", O_RDWR);
  if (filler >= 0) close(filler);
}

static void serve_as_witness(int socket, const char *command) {
  // `pkill cuwhy` must not reach it unless that reaches the program too.
  prctl(PR_SET_NAME, "signal-witness");
  if (command > program_invocation_name)
    memset(program_invocation_name, ' ', (size_t)(command - program_invocation_name));
  close(STDERR_FILENO);
  for (int number = 0; recv(socket, &number, sizeof number, 0) == sizeof number;) {
    sigset_t asked = only_signal(number);
    bool seen = sigtimedwait(&asked, NULL, &(struct timespec){.tv_nsec = WITNESS_WAIT_NS}) == number;
    send(socket, &seen, sizeof seen, MSG_NOSIGNAL);
  }
  _exit(EXIT_SUCCESS);
}

static void start_witness(const char *command) {
  int sockets[2];
  if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets)) return;
  witness = fork_dependent();
  close(sockets[witness == 0 ? 0 : 1]);
  if (witness == 0) serve_as_witness(sockets[1], command);
  witness_socket = sockets[0];
}

static bool witness_saw(int number) {
  bool seen = false;
  return send(witness_socket, &number, sizeof number, MSG_NOSIGNAL) == sizeof number &&
         recv(witness_socket, &seen, sizeof seen, 0) == sizeof seen && seen;
}

static void end_witness(void) {
  close(witness_socket);
  witness_socket = -1;
  if (witness > 0 && !kill(witness, SIGKILL)) waitpid(witness, NULL, 0);
  witness = 0;
}

bool child_start(char *const *command, pid_t *child, Error *error) {
  int report[2];
  if (pipe2(report, O_CLOEXEC)) return fail(error, "cannot run %s: %m", command[0]);
  sigset_t awaited = awaited_signals();
  sigset_t inherited_mask;
  struct sigaction inherited_action;
  sigprocmask(SIG_BLOCK, &awaited, &inherited_mask);
  sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited_action);
  *child = fork_dependent();
  int failure = *child < 0 ? errno : 0;
  if (*child == 0) {
    sigaction(SIGCHLD, &inherited_action, NULL);
    sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
    execvp(command[0], command);
    failure = errno;
    _exit(write(report[1], &failure, sizeof failure) > 0 ? EXIT_BAD_INPUT : EXIT_FAILURE);
  }
  close(report[1]);
  if (!failure && read(report[0], &failure, sizeof failure) > 0) waitpid(*child, NULL, 0);
  close(report[0]);
  if (failure) return fail(error, "cannot run %s: %s", command[0], strerror(failure));
  let_go_of_descriptors();
  start_witness(command[0]);
  return true;
}

int child_wait(pid_t child) {
  sigset_t awaited = awaited_signals();
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    int number = sigwaitinfo(&awaited, NULL);
    if (number <= 0 || number == SIGCHLD) continue;
    if (!witness_saw(number) || getpgid(child) != getpgrp()) kill(child, number);
  }
  end_witness();
  return status;
}

int child_run_apart(void (*work)(void *context), void *context) {
  // What is still pending was meant for the program.
  sigset_t awaited = awaited_signals();
  while (sigtimedwait(&awaited, NULL, &(struct timespec){0}) > 0) continue;
  // It outlives a launcher's SIGKILL, so that no file is left half written.
  pid_t worker = fork();
  if (worker > 0) return child_wait(worker);
  work(context);
  if (worker == 0) exit(EXIT_SUCCESS);
  return 0;
}

void child_allow_interruption(void) {
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
}

int child_end_likewise(int wait_status) {
  if (!WIFSIGNALED(wait_status)) return WEXITSTATUS(wait_status);
  int number = WTERMSIG(wait_status);
  // A core of this process could replace the program's.
  prctl(PR_SET_DUMPABLE, 0);
  setrlimit(RLIMIT_CORE, &(struct rlimit){0});
  sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
  sigset_t fatal = only_signal(number);
  sigprocmask(SIG_UNBLOCK, &fatal, NULL);
  raise(number);
  return 128 + number;  // process 1 of a container survives its own signals
}
