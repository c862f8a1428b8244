#include "analyzer/trace/foreign.h"

#include "analyzer/trace/query.h"
#include "analyzer/util/memory.h"

typedef struct {
  int64_t start, end;
  uint32_t thread, stack;
  bool for_thread;
} UserWait;

struct ForeignCalls {
  Trace *trace;
  bool loaded;
  ARRAY(UserWait) waits;  // by start
  size_t next_wait;
  ARRAY(const UserWait *) open;  // waits for a thread that have begun, the latest last
  uint32_t user_thread;          // the one that made the last call from the user's code
  int64_t user_call_start;
  uint32_t last_seen;  // that thread's latest stack; 0 before its first
};

static bool is_users(Trace *trace, uint32_t stack) { return stack && !trace_stack_is_foreign(trace, stack); }

static void load_waits(ForeignCalls *foreign) {
  sqlite3_stmt *rows = query_prepare(trace_db(foreign->trace),
                                     "SELECT start_ns, start_ns + duration_ns, thread_id, stack_id, "
                                     "kind = 'thread' FROM waits WHERE kind != 'gil' ORDER BY start_ns");
  while (query_next(rows)) {
    UserWait wait = {sqlite3_column_int64(rows, 0), sqlite3_column_int64(rows, 1),
                     (uint32_t)sqlite3_column_int64(rows, 2), (uint32_t)sqlite3_column_int64(rows, 3),
                     sqlite3_column_int(rows, 4)};
    if (is_users(foreign->trace, wait.stack)) ARRAY_PUSH(foreign->waits, wait);
  }
  sqlite3_finalize(rows);
  foreign->loaded = true;
}

static const UserWait *wait_for_thread_at(ForeignCalls *foreign, int64_t time) {
  if (!foreign->loaded) load_waits(foreign);
  while (foreign->next_wait < foreign->waits.count &&
         foreign->waits.items[foreign->next_wait].start <= time) {
    const UserWait *wait = &foreign->waits.items[foreign->next_wait++];
    if (wait->for_thread) ARRAY_PUSH(foreign->open, wait);
    if (foreign->last_seen && wait->thread == foreign->user_thread && wait->start > foreign->user_call_start)
      foreign->last_seen = wait->stack;
  }
  for (; foreign->open.count; foreign->open.count--) {
    const UserWait *latest = foreign->open.items[foreign->open.count - 1];
    if (latest->end >= time) return latest;
  }
  return NULL;
}

uint32_t foreign_calls_blame(ForeignCalls *foreign, uint32_t thread, int64_t start_ns, uint32_t stack) {
  if (is_users(foreign->trace, stack)) {
    foreign->user_thread = thread;
    foreign->user_call_start = start_ns;
    return foreign->last_seen = stack;
  }
  if (!stack || (foreign->last_seen && thread == foreign->user_thread)) return stack;
  const UserWait *wait = wait_for_thread_at(foreign, start_ns);
  if (wait) return wait->stack;
  return foreign->last_seen ? foreign->last_seen : stack;
}

ForeignCalls *foreign_calls_open(Trace *trace) {
  ForeignCalls *foreign = allocate(1, sizeof *foreign);
  foreign->trace = trace;
  return foreign;
}

void foreign_calls_close(ForeignCalls *foreign) {
  free(foreign->waits.items);
  free((void *)foreign->open.items);
  free(foreign);
}

uint32_t foreign_call_blame(Trace *trace, int64_t call_id, uint32_t stack) {
  if (!stack || is_users(trace, stack)) return stack;
  sqlite3_stmt *calls = query_prepare(
      trace_db(trace), "SELECT thread_id, start_ns, stack_id FROM main.call_log WHERE id <= ? ORDER BY id");
  sqlite3_bind_int64(calls, 1, call_id);
  ForeignCalls *foreign = foreign_calls_open(trace);
  while (query_next(calls))
    stack = foreign_calls_blame(foreign, (uint32_t)sqlite3_column_int64(calls, 0),
                                sqlite3_column_int64(calls, 1), (uint32_t)sqlite3_column_int64(calls, 2));
  foreign_calls_close(foreign);
  sqlite3_finalize(calls);
  return stack;
}
