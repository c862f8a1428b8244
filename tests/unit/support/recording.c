#include "tests/unit/support/recording.h"

#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "store/system.h"

int recording_set_up(void **state) {
  Recording *recording = *state = calloc(1, sizeof *recording);
  if (!recording) return -1;
  snprintf(recording->root, sizeof recording->root, "/tmp/cuwhy-store-XXXXXX");
  if (!mkdtemp(recording->root)) return -1;
  snprintf(recording->directory, sizeof recording->directory, "%s/new/traces", recording->root);
  snprintf(recording->copy, sizeof recording->copy, "%s/copy.db", recording->root);
  recording->real_stderr = dup(STDERR_FILENO);
  return 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
  (void)status, (void)type, (void)walk;
  return remove(path);
}

void recording_clear(const Recording *recording) {
  nftw(recording->directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

int recording_tear_down(void **state) {
  Recording *recording = *state;
  dup2(recording->real_stderr, STDERR_FILENO);
  close(recording->real_stderr);
  int result = nftw(recording->root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
  free(recording);
  return result;
}

Store *recording_open(const Recording *recording, uint64_t max_bytes) {
  return store_open(
      &(StoreOptions){.directory = recording->directory, .stem = "test", .max_bytes = max_bytes});
}

static size_t find_files(const Recording *recording, const char *pattern, char *first) {
  char full[256];
  snprintf(full, sizeof full, "%s/%s", recording->directory, pattern);
  glob_t found;
  if (glob(full, 0, NULL, &found) != 0) return 0;
  if (first) snprintf(first, PATH_MAX, "%s", found.gl_pathv[0]);
  size_t count = found.gl_pathc;
  globfree(&found);
  return count;
}

size_t recording_file_count(const Recording *recording, const char *pattern) {
  return find_files(recording, pattern, NULL);
}

const char *recording_trace(Recording *recording) {
  assert_int_equal(find_files(recording, "*.db", recording->trace), 1);
  return recording->trace;
}

const char *recording_recovered(Recording *recording) {
  char error[512] = "";
  recording_recover_copy(recording_trace(recording), recording->copy, error, sizeof error);
  assert_string_equal(error, "");
  return recording->copy;
}

// Opened as immutable, a live trace is never rolled back.
static bool try_query(const char *path, const char *sql, char *text, size_t size) {
  char uri[PATH_MAX + 32];
  snprintf(uri, sizeof uri, "file:%s?immutable=1", path);
  sqlite3 *db = NULL;
  sqlite3_stmt *statement = NULL;
  sqlite3_open_v2(uri, &db, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, NULL);
  sqlite3_prepare_v2(db, sql, -1, &statement, NULL);
  int result = sqlite3_step(statement);
  const char *column = result == SQLITE_ROW ? (const char *)sqlite3_column_text(statement, 0) : NULL;
  bool ok = result == SQLITE_ROW || result == SQLITE_DONE;
  snprintf(text, size, "%s", ok ? (column ? column : "") : sqlite3_errmsg(db));
  sqlite3_finalize(statement);
  sqlite3_close(db);
  return ok;
}

const char *sql_text(const char *path, const char *sql) {
  static char text[1024];
  if (!try_query(path, sql, text, sizeof text)) fail_msg("%s: %s", sql, text);
  return text;
}

int64_t sql_number(const char *path, const char *sql) {
  const char *text = sql_text(path, sql);
  return *text ? strtoll(text, NULL, 10) : -1;
}

void assert_sound(const char *path) { assert_string_equal(sql_text(path, "PRAGMA integrity_check"), "ok"); }

void recording_await_calls(Recording *recording, int64_t count) {
  char text[256];
  for (int tries = 0; tries < 6000; tries++) {
    bool ok = try_query(recording_trace(recording), "SELECT count(*) FROM call_log", text, sizeof text);
    if (ok && strtoll(text, NULL, 10) >= count) return;
    usleep(10000);
  }
  fail_msg("the calls never reached the database: %s", text);
}

// Stores are opened in forked children, which ThreadSanitizer refuses by default.
__attribute__((visibility("default"))) const char *__tsan_default_options(void) { return "die_after_fork=0"; }

// It also takes all threads to share one descriptor table, and so sees races on the writers' numbers.
__attribute__((visibility("default"))) const char *__tsan_default_suppressions(void) {
  return "race:^open$\nrace:^close$\nrace:^__interceptor_open$\nrace:^__interceptor_close$\n";
}

pid_t recording_spawn(const Recording *recording, int (*run)(const Recording *)) {
  fflush(NULL);
  pid_t child = fork();
  assert_int_not_equal(child, -1);
  if (child) return child;
  alarm(120);
  _exit(run(recording));
}

int await_status(pid_t child) {
  int status = 0;
  assert_int_equal(waitpid(child, &status, 0), child);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static const char *warnings_path(const Recording *recording) {
  static char path[96];
  snprintf(path, sizeof path, "%s/stderr", recording->root);
  return path;
}

void recording_catch_warnings(Recording *recording) {
  int file = open(warnings_path(recording), O_WRONLY | O_CREAT | O_TRUNC, 0600);
  dup2(file, STDERR_FILENO);
  close(file);
}

void recording_expect_warning(Recording *recording, const char *part) {
  dup2(recording->real_stderr, STDERR_FILENO);
  char text[2048];
  assert_true(read_small_file(warnings_path(recording), text, sizeof text));
  bool one_line = *text && strchr(text, '\n') == text + strlen(text) - 1;
  if (!one_line || !strstr(text, part)) fail_msg("expected one line with \"%s\", got \"%s\"", part, text);
}

CallRecord numbered_launch(uint64_t id) {
  return (CallRecord){.id = id,
                      .work_id = 2 * id,
                      .start_ns = (int64_t)id * 1000,
                      .end_ns = (int64_t)(id * 1000 + id % 500),
                      .thread_id = 1,
                      .stack_id = 1 + id % 7,
                      .api_id = 1,
                      .flags = RECORD_HAS_SHAPE,
                      .shape = {.function_id = 1, .grid = {1 + id % 13, 1, 1}, .block = {128, 1, 1}},
                      .argument_count = 1 + id % 5,
                      .arguments = {id % 100, 2, 3, 4, 5}};
}

void put_launches(Ring *ring, uint64_t first, uint64_t last) {
  for (uint64_t id = first; id <= last; id++) {
    CallRecord call = numbered_launch(id);
    ring_put_call(ring, &call);
  }
}

void assert_launches_intact(const char *path) {
  const char *wrong =
      "SELECT count(*) FROM call_log c LEFT JOIN launch_shapes s ON s.id = object_id"
      " LEFT JOIN kernel_arguments a ON a.id = detail_id"
      " WHERE (work_id = 2 * c.id AND start_ns = c.id * 1000 AND duration_ns = c.id % 500 AND flags = 0"
      " AND stack_id = 1 + c.id % 7 AND grid_x = 1 + c.id % 13 AND length(words) = 8 * (1 + c.id % 5)"
      " AND hex(substr(words, 1, 1)) = printf('%02X', c.id % 100)) IS NOT 1";
  assert_sound(path);
  assert_int_equal(sql_number(path, wrong), 0);
}
