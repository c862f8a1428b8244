#include "store/request.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "store/recover.h"
#include "store/system.h"

#define REQUEST_FILE "/request"

WindowRequest request_poll(RequestWatch *watch, const char *directory) {
  // Opening the folder makes an NFS client forget that the file was missing.
  int folder = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder >= 0) close(folder);
  char path[PATH_MAX];
  RequestWatch now;
  if (!path_with_suffix(path, directory, REQUEST_FILE) || !read_small_file(path, now.text, sizeof now.text) ||
      strcmp(now.text, watch->text) == 0) {
    return REQUEST_NONE;
  }
  *watch = now;
  if (strncmp(now.text, "start ", strlen("start ")) == 0) return REQUEST_START;
  return strncmp(now.text, "stop ", strlen("stop ")) == 0 ? REQUEST_STOP : REQUEST_NONE;
}

static bool replace_file(const char *path, const char *draft, const char *text) {
  int descriptor = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor < 0) return false;
  bool written = write_at(descriptor, text, strlen(text), 0);
  if (close(descriptor) == 0 && written && rename(draft, path) == 0) return true;
  int cause = errno;
  unlink(draft);
  errno = cause;
  return false;
}

bool recording_request(const char *directory, bool start, char *error, size_t error_size) {
  // The stamp only tells requests apart. Hosts' clocks are never compared.
  char stamp[48];
  snprintf(stamp, sizeof stamp, "-%lld-%d", (long long)clock_ns(CLOCK_REALTIME), getpid());
  RequestWatch request;
  snprintf(request.text, sizeof request.text, "%s %s\n", start ? "start" : "stop", stamp + 1);
  char path[PATH_MAX];
  char draft[PATH_MAX];
  if (path_with_suffix(path, directory, REQUEST_FILE) && path_with_suffix(draft, path, stamp) &&
      replace_file(path, draft, request.text)) {
    return true;
  }
  snprintf(error, error_size, "cannot leave a request in %s: %s", directory, strerror(errno));
  return false;
}
