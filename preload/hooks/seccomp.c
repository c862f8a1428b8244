// Notices where the program adds a seccomp filter, which might kill it for one of the sampler's calls.
#include <linux/seccomp.h>
#include <sys/prctl.h>

#include "preload/base/next.h"
#include "preload/sampler/sampler.h"
#include "processor.h"

static NextFunction next = {.name = "prctl"};

// Libraries ask what the kernel supports by passing no filter.
HOOK_EXPORT int hook_prctl(int option, long mode, long filter, long d, long e) __asm__("prctl");
int hook_prctl(int option, long mode, long filter, long d, long e) {
  if (option == PR_SET_SECCOMP && filter) sampler_before_filter();
  int (*real)(int, ...) = next_function(&next);
  return real(option, mode, filter, d, e);
}

// For wait_syscall.S.
long seccomp_by_syscall(long number, long operation, long flags, long filter);
long seccomp_by_syscall(long number, long operation, long flags, long filter) {
  if ((int)operation == SECCOMP_SET_MODE_FILTER && filter) sampler_before_filter();
  return kernel_syscall(number, operation, flags, filter, 0, 0, 0);
}

// It may be called after a fork, where dlsym is not safe.
__attribute__((constructor(101))) static void find_prctl(void) { next_function(&next); }
