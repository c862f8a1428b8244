#include "analyzer/util/progress.h"

#include <math.h>
#include <pthread.h>

#include "analyzer/util/clock.h"
#include "analyzer/util/text.h"

#define FIRST_DRAW_S 0.5
#define REDRAW_S 0.1
#define CLEAR_LINE "\r\033[K"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static double next_draw;  // 0 before the first update
static bool drawn;

static void draw(const char *activity, uint64_t done, uint64_t total) {
  if (total)
    fprintf(stderr, CLEAR_LINE "%s: %.0f%%", activity, 100 * fmin(1, (double)done / (double)total));
  else
    fprintf(stderr, CLEAR_LINE "%s...", activity);
  drawn = true;
}

void progress_update(const char *activity, uint64_t done, uint64_t total) {
  if (pthread_mutex_trylock(&lock)) return;
  double now = monotonic_seconds();
  if (next_draw == 0) next_draw = stream_is_terminal(stderr) ? now + FIRST_DRAW_S : INFINITY;
  if (now >= next_draw) {
    draw(activity, done, total);
    next_draw = now + REDRAW_S;
  }
  pthread_mutex_unlock(&lock);
}

void progress_end(void) {
  pthread_mutex_lock(&lock);
  if (drawn) fputs(CLEAR_LINE, stderr);
  drawn = false;
  pthread_mutex_unlock(&lock);
}

void progress_disable(void) {
  pthread_mutex_lock(&lock);
  next_draw = INFINITY;
  pthread_mutex_unlock(&lock);
}
