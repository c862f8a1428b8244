// Reports as JSON, for tests of what merges, compares and shows them.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

// After the four above.
#include <cmocka.h>

#include "analyzer/util/fields.h"

// Parses JSON that is written with single quotes.
json_t *parse(const char *format, ...) __attribute__((format(printf, 1, 2)));

// At a line of step() in /src/train.py.
json_t *fault(const char *rule, int line, double seconds);

// What process_report returns, for a process whose GPU is busy whenever nothing else accounts for the time.
typedef struct {
  int rank;  // -1 for none
  double start_s, wall_s, peer_wait_s;
  bool no_gpu;
  json_t *findings[3];  // it takes them
} FakeProcess;

json_t *fake_process(FakeProcess process);

// Merges and judges the reports, which it takes.
#define JOB_OF(...) job_of((json_t *[]){__VA_ARGS__, NULL})
json_t *job_of(json_t *const *reports);

#define TEST(name) static void name(void **state __attribute__((unused)))
#define assert_near(value, expected) assert_float_equal((value), (expected), 1e-6)
#define assert_contains(text, part) \
  if (!strstr(text, part)) fail_msg("\"%s\" lacks \"%s\"", text, part)
