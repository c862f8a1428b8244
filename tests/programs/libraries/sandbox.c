// A preload that takes away what the variable SANDBOX names, as containers and old kernels do.
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "tests/programs/program.h"

#define EXPORT __attribute__((visibility("default")))

enum { CLOSE_RANGE_CALL = 436, WORKING_DIRECTORY = -100 };

static bool forbids(const char *what) {
  const char *list = getenv("SANDBOX");
  return list && strstr(list, what);
}

// As a rule for every thread, also those that run already.
EXPORT void sandbox_deny(unsigned call);
void sandbox_deny(unsigned call) {
  struct sock_filter steps[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
                                BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
                                BPF_STMT(BPF_RET | BPF_K, forbids("kill")   ? SECCOMP_RET_KILL_PROCESS
                                                          : forbids("trap") ? SECCOMP_RET_TRAP
                                                                            : SECCOMP_RET_ERRNO | EPERM),
                                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
  struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
  if (forbids("one thread"))
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
  else
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter));
}

// A filter cannot see a path.
EXPORT int open_unless_hidden(const char *path, int flags, int mode) __asm__("open");
int open_unless_hidden(const char *path, int flags, int mode) {
  bool is_hidden = (forbids("/proc") && !strncmp(path, "/proc/", 6)) ||
                   (forbids("schedstat") && strstr(path, "schedstat"));
  if (!is_hidden) return (int)syscall(SYS_openat, WORKING_DIRECTORY, path, flags, mode);
  errno = forbids("/proc") ? EACCES : ENOENT;
  return -1;
}

__attribute__((constructor)) static void close_in(void) {
  if (forbids("process_vm_readv")) sandbox_deny(SYS_process_vm_readv);
  if (forbids("timer_create")) sandbox_deny(SYS_timer_create);
  if (forbids("timer_settime")) sandbox_deny(SYS_timer_settime);
  if (forbids("timer_delete")) sandbox_deny(SYS_timer_delete);
  if (forbids("reboot")) sandbox_deny(SYS_reboot);
  if (forbids("unshare")) sandbox_deny(SYS_unshare), sandbox_deny(CLOSE_RANGE_CALL);
  if (forbids("new kernel")) personality(UNAME26);
}
