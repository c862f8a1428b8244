#include "preload/options.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "preload/hooks/host.h"

Options options;

static const char *variable(const char *name) {
  const char *value = getenv(name);
  return value && *value ? value : NULL;
}

static void reject(const char *name) {
  if (!options.problem) options.problem = name;
}

static bool read_switch(const char *name) {
  const char *value = variable(name);
  if (!value || strcmp(value, "0") == 0) return false;
  if (strcmp(value, "1") != 0) reject(name);
  return true;
}

static Mode read_mode(const char *name) {
  const char *value = variable(name);
  if (!value) return MODE_FULL;
  for (Mode mode = MODE_FULL; mode <= MODE_LIGHT; mode++)
    if (strcasecmp(value, mode_name(mode)) == 0) return mode;
  reject(name);
  return MODE_FULL;
}

static int64_t read_seconds(const char *name) {
  const char *value = variable(name);
  if (!value) return 0;
  char *end = NULL;
  double seconds = strtod(value, &end);
  if (!*end && seconds >= 0 && seconds < 1e9) return (int64_t)(seconds * 1e9);
  reject(name);
  return 0;
}

static uint64_t read_size(const char *name) {
  const char *value = variable(name);
  if (!value) return 0;
  char *unit = NULL;
  double bytes = strtod(value, &unit);
  static const char *const units[] = {"", "K", "M", "G"};
  for (int power = 0; power < 4; power++)
    if (strcasecmp(unit, units[power]) == 0 && bytes > 0 && bytes < 1e18 / (double)(1 << 10 * power))
      return (uint64_t)(bytes * (double)(1 << 10 * power));
  reject(name);
  return 0;
}

// The program may change its directory before it first uses CUDA. Without the variable, the path is the
// directory itself and ends in a slash.
static void read_output(const char *name) {
  const char *value = variable(name);
  bool is_absolute = value && *value == '/';
  char directory[PATH_MAX] = "";
  if (!is_absolute && !getcwd(directory, sizeof directory)) memcpy(directory, ".", sizeof ".");
  options.output_is_default = !value;
  int length =
      snprintf(options.output, PATH_MAX, "%s%s%s", directory, is_absolute ? "" : "/", value ? value : "");
  if (length >= PATH_MAX) reject(name);
}

const char *mode_name(Mode mode) {
  static const char *const names[] = {"full", "events", "light"};
  return names[mode];
}

void options_read(void) {
  options.loaded_ns = now_ns();
  read_output("CUWHY_OUTPUT");
  if (variable("CUWHY_CUPTI")) snprintf(options.cupti, PATH_MAX, "%s", variable("CUWHY_CUPTI"));
  options.under_run = variable("CUWHY_RUN");
  options.mode = read_mode("CUWHY_MODE");
  options.graph_nodes = read_switch("CUWHY_GRAPH_NODES");
  options.no_sources = read_switch("CUWHY_NO_SOURCES");
  options.capture_range = read_switch("CUWHY_CAPTURE_RANGE");
  options.paused = read_switch("CUWHY_PAUSED");
  options.max_bytes = read_size("CUWHY_MAX_SIZE");
  options.delay_ns = read_seconds("CUWHY_DELAY");
  options.duration_ns = read_seconds("CUWHY_DURATION");
}
