#include "analyzer/util/leftovers.h"

#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#include "analyzer/util/memory.h"

// Enough for each of a job's workers. The handler can take no lock, so the paths never move.
static struct {
  atomic_bool used;
  char path[PATH_MAX];
} slots[32];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void remove_all(int number) {
  for (size_t i = 0; i < COUNT_OF(slots); i++)
    if (slots[i].used) unlink(slots[i].path);
  for (size_t i = 0; i < COUNT_OF(slots); i++)
    if (slots[i].used) rmdir(slots[i].path);
  signal(number, SIG_DFL);
  raise(number);
}

// A signal that is ignored, as under nohup, stays so.
static void catch_signals(void) {
  static const int ENDING[] = {SIGINT, SIGTERM, SIGHUP};
  for (size_t i = 0; i < COUNT_OF(ENDING); i++) {
    struct sigaction present;
    if (sigaction(ENDING[i], NULL, &present) == 0 && present.sa_handler == SIG_DFL)
      sigaction(ENDING[i], &(struct sigaction){.sa_handler = remove_all}, NULL);
  }
}

void leftover_add(const char *path) {
  pthread_mutex_lock(&lock);
  catch_signals();
  size_t at = 0, bytes = strlen(path) + 1;
  while (at < COUNT_OF(slots) && slots[at].used) at++;
  if (at < COUNT_OF(slots) && bytes <= PATH_MAX) {
    memcpy(slots[at].path, path, bytes);
    slots[at].used = true;
  }
  pthread_mutex_unlock(&lock);
}

void leftover_forget(const char *path) {
  pthread_mutex_lock(&lock);
  for (size_t i = 0; i < COUNT_OF(slots); i++)
    if (slots[i].used && strcmp(slots[i].path, path) == 0) slots[i].used = false;
  pthread_mutex_unlock(&lock);
}
