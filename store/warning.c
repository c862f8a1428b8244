#include "store/warning.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_LINE_BYTES = 1024, KERNEL_SIGSET_BYTES = 8 };

static struct stat first_stderr;
static bool is_noted;

void warnings_note_stderr(void) {
  fstat(STDERR_FILENO, &first_stderr);
  is_noted = true;
}

static bool stderr_is_safe(void) {
  struct stat now;
  if (fstat(STDERR_FILENO, &now) != 0) return false;
  bool is_first = now.st_dev == first_stderr.st_dev && now.st_ino == first_stderr.st_ino;
  return !is_noted || is_first || !(S_ISREG(now.st_mode) || S_ISSOCK(now.st_mode));
}

static void write_without_sigpipe(const char *line, size_t length) {
  sigset_t broken_pipe;
  sigset_t before;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
  if (syscall(SYS_write, STDERR_FILENO, line, length) < 0 && errno == EPIPE)
    syscall(SYS_rt_sigtimedwait, &broken_pipe, NULL, &(struct timespec){0}, KERNEL_SIGSET_BYTES);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void warn_user(const char *format, ...) {
  char line[MAX_LINE_BYTES] = "cuwhy: ";
  size_t length = strlen(line);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(line + length, sizeof line - length - 1, format, arguments);
  va_end(arguments);
  length = strlen(line);
  // A folder's name may hold terminal escapes.
  for (char *at = line; *at; at++) {
    unsigned char byte = (unsigned char)*at;
    if (byte == 0xc2 && ((unsigned char)at[1] & 0xe0) == 0x80) at[0] = at[1] = '?';
    if (byte < ' ' || byte == 0x7f) *at = '?';
  }
  line[length++] = '\n';
  if (stderr_is_safe()) write_without_sigpipe(line, length);
}
