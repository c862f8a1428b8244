// X(symbol, how) for the calls with which a process ends, or is replaced, without running exit handlers.
#pragma once

// clang-format off
#define LEAVING_CALLS(X) \
  X(_exit, "_exit") X(_Exit, "_exit") X(quick_exit, "_exit") X(daemon, "_exit") \
  X(execve, "exec") X(execv, "exec") X(execvp, "exec") X(execvpe, "exec") X(fexecve, "exec") \
  X(execl, "exec") X(execlp, "exec") X(execle, "exec")
// clang-format on
