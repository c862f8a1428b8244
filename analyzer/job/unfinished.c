#include "analyzer/job/unfinished.h"

#include <math.h>

#include "analyzer/findings/places.h"
#include "analyzer/job/rows.h"
#include "analyzer/job/scan.h"
#include "analyzer/util/fields.h"
#include "analyzer/util/map.h"
#include "analyzer/util/memory.h"

#define LEAST_QUEUE_WAIT_S 1e-3

// The last work of each stream that has no GPU times and that no sync has waited for, newest first.
static json_t *queued_work(Trace *trace) {
  json_t *queued = json_array();
  Map settled = {0};
  Scan *scan = scan_open_where(trace, "ORDER BY c.id DESC LIMIT 10000");
  for (ScannedCall call; scan_next(scan, &call) && (call.kind != KIND_CONTEXT_SYNC || call.result);) {
    if (!call.work && (call.kind != KIND_STREAM_SYNC || call.result)) continue;
    if ((*map_slot(&settled, call.stream))++ || !call.work || call.timed) continue;
    json_array_append_new(
        queued, json_pack("{s:s,s:I,s:o}", "name", call.work, "stream", (json_int_t)call.stream, "location",
                          site_location(trace, call.stack)));
  }
  scan_close(scan);
  map_free(&settled);
  return queued;
}

static json_t *unfinished_rows(Trace *trace) {
  double now = (double)trace_meta_int(trace, "ended_ns", 0) * 1e-9;
  json_t *rows = json_array();
  FOR_EACH_ROW(row, trace,
               "SELECT u.what, coalesce(a.name, b.name, 'a call'), a.kind, t.tid, u.start_ns, u.gil,"
               " coalesce(u.stack_id, c.stack_id), coalesce(u.stream_id, c.stream_id)"
               " FROM unfinished AS u LEFT JOIN apis AS a ON a.id = u.api_id LEFT JOIN threads AS t ON t.id "
               "= u.thread_id"
               " LEFT JOIN main.call_log AS c ON c.id = u.call_id LEFT JOIN apis AS b ON b.id = c.api_id"
               " ORDER BY u.start_ns LIMIT 1000") {
    json_array_append_new(
        rows, json_pack("{s:s,s:o,s:o,s:I,s:f,s:o,s:o,s:I}", "what",
                        strcmp(column_text(row, 0), "callback") ? "call" : "callback", "call",
                        json_text(column_text(row, 1)), "kind", json_text(column_text(row, 2)), "tid",
                        (json_int_t)sqlite3_column_int64(row, 3), "seconds",
                        fmax(0, now - column_seconds(row, 4)), "gil", json_text(query_text(row, 5)),
                        "location", site_location(trace, sqlite3_column_int(row, 6)), "stream",
                        (json_int_t)sqlite3_column_int64(row, 7)));
  }
  return rows;
}

static json_t *find(json_t *rows, const char *key, const char *text) {
  FOR_EACH_ITEM(row, rows) {
    if (field_is(row, key, text)) return row;
  }
  return NULL;
}

static json_t *find_on_stream(json_t *rows, long long stream) {
  FOR_EACH_ITEM(row, rows) {
    if (field_int(row, "stream") == stream) return row;
  }
  return NULL;
}

static const char *awaited_by_kind(CallKind kind) {
  switch (kind) {
    case KIND_STREAM_SYNC:
    case KIND_EVENT_SYNC:
    case KIND_CONTEXT_SYNC:
    case KIND_CONTEXT_DESTROY:
    case KIND_COPY:
    case KIND_FREE_DEVICE:
    case KIND_FREE_PINNED:
      return "gpu";
    case KIND_LAUNCH:
    case KIND_GRAPH_LAUNCH:
    case KIND_MEMSET:
    case KIND_CALLBACK:
    case KIND_EVENT_RECORD:
      return "queue";
    case KIND_COMPILE:
    case KIND_MODULE_LOAD:
      return "compiler";
    default:
      return "driver";
  }
}

// `other` is the call, callback or queued work that it waits for, where known.
static void set_wait(json_t *row, const char *waits_for, const json_t *other) {
  json_object_set_new(row, "waits_for", json_string(waits_for));
  json_t *name = field(other, field(other, "name") ? "name" : "call");
  json_object_set_new(
      row, "blocker",
      other ? json_pack("{s:O,s:O?}", "name", name, "location", field(other, "location")) : json_null());
}

static void explain_call(json_t *call, json_t *rows, json_t *queued) {
  CallKind kind = call_kind_named(field_text(call, "kind"));
  const char *awaited = awaited_by_kind(kind);
  // A launch that has only just begun, as where the program crashed inside it, says nothing about the queue.
  if (strcmp(awaited, "queue") == 0 && field_number(call, "seconds") < LEAST_QUEUE_WAIT_S) awaited = "driver";
  if (strcmp(awaited, "gpu") != 0 && strcmp(awaited, "queue") != 0) {
    set_wait(call, awaited, NULL);
    return;
  }
  json_t *callback = find(rows, "what", "callback"),
         *work = find_on_stream(queued, field_int(call, "stream"));
  bool one_stream = kind == KIND_STREAM_SYNC || strcmp(awaited, "queue") == 0;
  // Callbacks run one at a time, so a stream without work of its own may be behind another stream's.
  if (callback && (!one_stream || !work || field_int(callback, "stream") == field_int(call, "stream"))) {
    set_wait(call, "callback", callback);
  } else {
    set_wait(call, awaited, work || one_stream ? work : json_array_get(queued, 0));
  }
}

static void explain_callback(json_t *callback, json_t *rows) {
  if (!field_is(callback, "gil", "awaited")) {
    set_wait(callback, "own-code", NULL);
    return;
  }
  json_t *holder = find(rows, "gil", "held");
  set_wait(callback, "gil", holder);
  json_object_set_new(callback, "deadlock", json_boolean(field_is(holder, "waits_for", "callback")));
}

void describe_unfinished(Trace *trace, json_t *process) {
  json_t *rows = unfinished_rows(trace);
  bool interrupted = !field_is(process, "ending", "exit") || json_array_size(rows);
  json_t *queued = interrupted ? queued_work(trace) : json_array();
  FOR_EACH_ITEM(row, rows) {
    if (field_is(row, "what", "call")) explain_call(row, rows, queued);
  }
  FOR_EACH_ITEM(row, rows) {
    if (field_is(row, "what", "callback")) explain_callback(row, rows);
  }
  json_object_set_new(process, "unfinished", rows);
  json_object_set_new(process, "queued", queued);
}

// Leaving through _exit is no fault: Python's multiprocessing ends every worker so.
bool process_ended_badly(const json_t *process) {
  if (field_int(process, "signal") || field_int(process, "exit_status")) return true;
  return field_is(process, "ending", "cut-short") && !field(process, "left_by") &&
         !field(process, "exit_status");
}
