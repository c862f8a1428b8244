// X(symbol, before) for the calls that do not return: they end the process, replace it, or jump elsewhere.
#pragma once

// clang-format off
#define LEAVING_CALLS(X) \
  X(exit, before_exit) X(_exit, before_exit_at_once) X(_Exit, before_exit_at_once) \
  X(quick_exit, before_exit_at_once) X(daemon, before_daemon) \
  X(execve, before_exec) X(execv, before_exec) X(execvp, before_exec) X(execvpe, before_exec) \
  X(fexecve, before_exec) X(execl, before_exec) X(execlp, before_exec) X(execle, before_exec) \
  X(longjmp, before_jump) X(_longjmp, before_jump) X(siglongjmp, before_jump) X(__longjmp_chk, before_jump)
// clang-format on
