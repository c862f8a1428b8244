// Builds a small trace file for a test, and analyzes it. Times are nanoseconds from the run's start.
//
// Each thread has a clock that its calls and host work advance, and a small scheduler gives each op the
// earliest time that its stream, events, the legacy stream, the callback thread and the queue's depth
// allow. Calls take effect in the order in which the test makes them. Every call is made at a line of
// /home/me/app.cu; line 0 gives it a stack with no frame of the user's code.
#pragma once

#include <jansson.h>

#include "analyzer/analysis/analysis.h"
#include "analyzer/model/model.h"

#define US MICROSECOND
#define MS MILLISECOND

// Where time 0 lies in the trace, for rows written by timeline_sql.
#define TIMELINE_ORIGIN (1000 * SECOND)

enum { LEGACY_STREAM = 1, MAIN_THREAD = 1 };

typedef struct Timeline Timeline;

// Any call. What is left out is zero.
typedef struct {
  CallKind kind;
  const char *name;  // NULL for the kind's usual one
  int line;
  uint32_t stack;   // instead of `line`
  uint32_t stream;  // 0 for the legacy stream
  int64_t cost;     // on the host, after any wait; 0 for 3 us
  int64_t gpu;      // how long its op or callback runs
  int64_t delay;    // of the op's start, beyond the usual
  int result;
  unsigned flags;
  uint32_t object, detail;
  uint64_t address, source, bytes;
  const char *kernel;  // a launch's name; a mangled one may follow in `mangled`
  const char *mangled;
  uint32_t blocks;        // of 128 threads, of which 2,112 fill the device; 0 for 132
  const uint64_t *words;  // a launch's kernel_arguments
  size_t word_count;
  bool untimed;  // leaves out its row of gpu_times
} CallSpec;

// What a call became.
typedef struct {
  int64_t id;
  Interval host, gpu;
} Made;

Timeline *timeline_new(void);
void timeline_free(Timeline *timeline);

void timeline_light_mode(Timeline *timeline);  // from here on, no GPU times
// `kind` as in the streams table. Each device has its own context.
uint32_t timeline_stream(Timeline *timeline, const char *kind);
uint32_t timeline_stream_on(Timeline *timeline, const char *kind, int device);
uint32_t timeline_stack(Timeline *timeline, int line);
// A Python stack: `function` of the installed or standard `file`, called from a line of /home/me/app.py.
// With a NULL file, only that line.
uint32_t timeline_python_stack(Timeline *timeline, int line, const char *file, const char *function);

// Switches to a thread. A new one starts at the current thread's time.
void timeline_thread(Timeline *timeline, uint32_t thread);
int64_t timeline_now(const Timeline *timeline);
void timeline_host(Timeline *timeline, int64_t ns);
// Blocks outside CUDA; `kind` as in the waits table.
void timeline_wait(Timeline *timeline, const char *kind, int64_t ns, uint32_t stack);
// Blocks until just after `time`, if that is still to come.
void timeline_wait_until(Timeline *timeline, int64_t time, uint32_t stack);

// Syncs, frees and copies block as they do in CUDA, and queries answer by the clock.
Made timeline_call(Timeline *timeline, CallSpec spec);
#define CALL(timeline, ...) timeline_call(timeline, (CallSpec){__VA_ARGS__})
#define COPY_FLAGS(to, from) (MEMORY_##to << CALL_DESTINATION_SHIFT | MEMORY_##from << CALL_SOURCE_SHIFT)

Made timeline_launch(Timeline *timeline, int line, uint32_t stream, int64_t gpu);
Made timeline_sync(Timeline *timeline, int line, uint32_t stream);  // stream 0 for the whole device

// Recording was on from `start` until now.
void timeline_end_window(Timeline *timeline, int64_t start);

// Any other rows, with sqlite3_mprintf's formats.
void timeline_sql(Timeline *timeline, const char *format, ...);

// Each of these ends the building. What they return belongs to the timeline.
const char *timeline_path(Timeline *timeline);
const Model *timeline_model(Timeline *timeline);
json_t *timeline_report(Timeline *timeline);
json_t *timeline_report_with(Timeline *timeline, AnalysisOptions options);  // NULL where it fails

// The first entry of a report's "findings", "notes" or "not_checked" with that rule, or NULL.
json_t *report_entry(json_t *report, const char *list, const char *rule);
double number_at(json_t *object, const char *key);
const char *text_at(json_t *object, const char *key);

// The seconds that the account of time gives to a cause, or with NULL to all.
double accounted(json_t *report, const char *cause);

// Checks the first finding, and returns it. A saving of 0 expects null; any other, within 10%.
json_t *expect_finding(Timeline *timeline, const char *rule, const char *cause, int line, int64_t saving);
void expect_quiet(Timeline *timeline);

// A test that gets a new timeline, listed as TIMELINE_TEST(name) among cmocka's.
#define WITH_TIMELINE(name)                               \
  static void name##_body(Timeline *t);                   \
  static void name(void **state) { name##_body(*state); } \
  static void name##_body(Timeline *t)
#define TIMELINE_TEST(name) cmocka_unit_test_setup_teardown(name, timeline_set_up, timeline_tear_down)
int timeline_set_up(void **state);
int timeline_tear_down(void **state);
