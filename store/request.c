#include "store/request.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/recover.h"
#include "store/system.h"

// The second name serves where the folder has something of the user's under the first.
#define USUAL_FILE "/request"
#define SPARE_FILE "/.cuwhy-request"

// A file is cuwhy's only if it holds a request, and nothing else.
static WindowRequest read_request(const char *directory, const char *name, RequestWatch *request) {
  char path[PATH_MAX];
  struct stat status;
  if (!path_with_suffix(path, directory, name) || lstat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
      !read_small_file(path, request->text, sizeof request->text)) {
    return REQUEST_NONE;
  }
  char verb[sizeof "start"] = "";
  int length = -1;
  sscanf(request->text, "%5s %*[0-9]-%*[0-9]%n", verb, &length);
  if (length < 0 || strcmp(request->text + length, "\n") != 0) return REQUEST_NONE;
  if (strcmp(verb, "start") == 0) return REQUEST_START;
  return strcmp(verb, "stop") == 0 ? REQUEST_STOP : REQUEST_NONE;
}

WindowRequest request_poll(RequestWatch *watch, const char *directory) {
  // Opening the folder makes an NFS client forget that the file was missing.
  int folder = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder >= 0) close(folder);
  RequestWatch now;
  WindowRequest request = read_request(directory, SPARE_FILE, &now);
  if (request == REQUEST_NONE) request = read_request(directory, USUAL_FILE, &now);
  if (request == REQUEST_NONE || strcmp(now.text, watch->text) == 0) return REQUEST_NONE;
  *watch = now;
  return request;
}

static bool is_free(const char *directory, const char *name) {
  char path[PATH_MAX];
  return !path_with_suffix(path, directory, name) || lstat(path, &(struct stat){0}) != 0;
}

// The one that request_poll reads. NULL, with errno set, where the user has both.
static const char *choose_file(const char *directory) {
  RequestWatch old;
  if (read_request(directory, SPARE_FILE, &old) != REQUEST_NONE) return SPARE_FILE;
  if (is_free(directory, USUAL_FILE) || read_request(directory, USUAL_FILE, &old) != REQUEST_NONE)
    return USUAL_FILE;
  if (is_free(directory, SPARE_FILE)) return SPARE_FILE;
  errno = EEXIST;
  return NULL;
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
  const char *name = choose_file(directory);
  if (name && path_with_suffix(path, directory, name) && path_with_suffix(draft, path, stamp) &&
      replace_file(path, draft, request.text)) {
    return true;
  }
  snprintf(error, error_size, "cannot leave a request in %s: %s", directory, strerror(errno));
  return false;
}
