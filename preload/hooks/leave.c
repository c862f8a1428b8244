// Saves the last GPU times of a process that leaves through _exit or exec, as multiprocessing's workers do.
// These calls are made from signal handlers and after vfork, so the collector does the work.
#include "preload/gpu/collector.h"
#include "preload/hooks/leave_table.h"
#include "preload/hooks/next.h"

typedef struct {
  NextFunction next;
  const char *how;
} LeavingCall;

#define DEFINE(symbol, how) LeavingCall leaving_##symbol = {{.name = #symbol}, how};
LEAVING_CALLS(DEFINE)
LeavingCall leaving_exit_by_syscall = {{.name = "syscall"}, "_exit"};

// dlsym is not safe where these are called.
__attribute__((constructor)) static void find_leaving_calls(void) {
#define FIND(symbol, how) next_function(&leaving_##symbol.next);
  LEAVING_CALLS(FIND)
  next_function(&leaving_exit_by_syscall.next);
}

void *before_leaving(LeavingCall *call) {
  int saved_errno = errno;
  collector_settle(call->how);
  errno = saved_errno;
  return next_function(&call->next);
}
