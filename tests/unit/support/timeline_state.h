// Shared by the files that implement timeline.h.
#pragma once

#include "tests/unit/support/timeline.h"

enum { MAX_TEST_THREADS = 64, MAX_TEST_DEVICES = 4, MAX_TEST_EVENTS = 4096 };

typedef struct {
  int device;
  bool legacy, blocking;
  int64_t end;  // of its last op
  ARRAY(int64_t) work_ends;
} TestStream;

struct Timeline {
  char directory[64], path[96];
  sqlite3 *db;  // NULL once the building has ended
  sqlite3_stmt *add_call, *add_time;
  Map known;  // by a hash of what was interned: its id
  int64_t next_id;
  bool light;

  uint32_t thread;
  int64_t clocks[MAX_TEST_THREADS];
  bool started[MAX_TEST_THREADS];
  ARRAY(TestStream) streams;
  uint32_t legacy_streams[MAX_TEST_DEVICES];
  int64_t events[MAX_TEST_EVENTS];
  int64_t callback_thread_end;

  Trace *trace;
  Model *model;
  json_t *report;
};

// Writes the rows of a call whose times are settled, and returns its id.
int64_t timeline_write_call(Timeline *timeline, const CallSpec *spec, const Made *made, bool ran);
