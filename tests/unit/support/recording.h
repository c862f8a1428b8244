// A store in a scratch folder, and ways to look at what it wrote.
#pragma once

#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include <cmocka.h>

#include "store/recover.h"
#include "store/store.h"

typedef struct {
  char root[64];
  char directory[96];  // does not exist until a store makes it
  char copy[96];
  char trace[PATH_MAX];
  int real_stderr;
} Recording;

// A cmocka fixture whose state is a Recording.
int recording_set_up(void **state);
int recording_tear_down(void **state);
#define RECORDING_TEST(test) cmocka_unit_test_setup_teardown(test, recording_set_up, recording_tear_down)

Store *recording_open(const Recording *recording, uint64_t max_bytes);
void recording_clear(const Recording *recording);  // deletes the folder
size_t recording_file_count(const Recording *recording, const char *pattern);
const char *recording_trace(Recording *recording);      // the folder's only trace
const char *recording_recovered(Recording *recording);  // a recovered copy of it
// Waits until the live database itself has this many calls.
void recording_await_calls(Recording *recording, int64_t count);

// Runs the function in a child process, which must not use cmocka. What it returns is the exit status.
pid_t recording_spawn(const Recording *recording, int (*run)(const Recording *));
int await_status(pid_t child);  // as a shell gives it

void recording_catch_warnings(Recording *recording);
// Fails unless there was exactly one line since, with this in it.
void recording_expect_warning(Recording *recording, const char *part);

// The first column of the first row; -1, or an empty text, for NULL or no row.
int64_t sql_number(const char *path, const char *sql);
const char *sql_text(const char *path, const char *sql);
void assert_sound(const char *path);

// A launch whose every field follows from its id.
CallRecord numbered_launch(uint64_t id);
void put_launches(Ring *ring, uint64_t first, uint64_t last);
// Fails unless each call in the trace is what numbered_launch made.
void assert_launches_intact(const char *path);
