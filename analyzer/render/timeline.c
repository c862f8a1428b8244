#include "analyzer/render/timeline.h"

#include <math.h>

#include "analyzer/job/rows.h"
#include "analyzer/job/scan.h"
#include "analyzer/job/words.h"
#include "analyzer/util/fields.h"
#include "analyzer/util/map.h"
#include "analyzer/util/memory.h"

// Threads or streams past MOST_LANES share a lane. A lane that fills up halves its resolution.
enum { MOST_LANES = 12, BARS_PER_LANE = 3000, MOST_NAMES = 4000 };

static const double ROUNDING_S = 1e-8;

typedef enum { RANGES, THREADS, CALLBACKS, STREAMS, FAMILY_COUNT } Family;

typedef struct {
  double start, end, busy, longest;
  int64_t count;
  int name;
} Bar;

typedef struct {
  uint32_t id;
  bool shared;
  double resolution;
  ARRAY(Bar) bars;
} Lane;

typedef struct {
  Lane lanes[FAMILY_COUNT][MOST_LANES];
  size_t lane_count[FAMILY_COUNT];
  json_t *names;
  Map name_index;
  double from, to;    // what lies outside is left out
  double start, end;  // of what it holds
} Timeline;

static Lane *lane_of(Timeline *timeline, Family family, uint32_t id) {
  Lane *lanes = timeline->lanes[family];
  size_t *count = &timeline->lane_count[family];
  for (size_t i = 0; i < *count; i++) {
    if (lanes[i].id == id) return &lanes[i];
  }
  if (*count < MOST_LANES) {
    lanes[(*count)++].id = id;
  } else {
    lanes[MOST_LANES - 1].shared = true;
  }
  return &lanes[*count - 1];
}

// Joins a bar to the one before it if they overlap, or both fit within the resolution.
static bool join(Bar *last, const Bar *next, double resolution) {
  if (next->start >= last->end - ROUNDING_S && next->end - last->start > resolution) return false;
  if (next->longest > last->longest) last->name = next->name;
  last->longest = fmax(last->longest, next->longest);
  last->start = fmin(last->start, next->start);
  last->end = fmax(last->end, next->end);
  last->busy += next->busy;
  last->count += next->count;
  return true;
}

static void coarsen(Lane *lane) {
  Bar *bars = lane->bars.items;
  double span = bars[lane->bars.count - 1].end - bars[0].start;
  lane->resolution = fmax(2 * lane->resolution, fmax(span / BARS_PER_LANE, 1e-9));
  size_t kept = 1;
  for (size_t i = 1; i < lane->bars.count; i++) {
    if (!join(&bars[kept - 1], &bars[i], lane->resolution)) bars[kept++] = bars[i];
  }
  lane->bars.count = kept;
}

static bool is_shown(const Timeline *timeline, double start, double seconds) {
  return start <= timeline->to && start + seconds >= timeline->from;
}

static void add(Timeline *timeline, Lane *lane, double start, double seconds, int name) {
  Bar bar = {start, start + seconds, seconds, seconds, 1, name};
  if (!lane->bars.count || !join(&lane->bars.items[lane->bars.count - 1], &bar, lane->resolution))
    ARRAY_PUSH(lane->bars, bar);
  while (lane->bars.count > BARS_PER_LANE) coarsen(lane);
  timeline->start = fmin(timeline->start, bar.start);
  timeline->end = fmax(timeline->end, bar.end);
}

// Name 0 stands for all past the limit.
static int name_index(Timeline *timeline, uint64_t key, const char *name, bool is_kernel) {
  int64_t *index = map_slot(&timeline->name_index, key);
  if (!*index && json_array_size(timeline->names) < MOST_NAMES) {
    *index = (int64_t)json_array_size(timeline->names);
    json_array_append_new(timeline->names,
                          is_kernel ? json_text(kernel_words(name).text) : json_formatted("%.100s", name));
  }
  return (int)*index;
}

static void add_calls(Timeline *timeline, Trace *trace, const AnalysisOptions *scope) {
  Scan *scan = scan_open(trace, scope);
  for (ScannedCall call; scan_next(scan, &call);) {
    if (is_shown(timeline, call.start_s, call.seconds))
      add(timeline, lane_of(timeline, THREADS, call.thread), call.start_s, call.seconds,
          name_index(timeline, (uintptr_t)call.api, call.api, false));
    if (call.timed && is_shown(timeline, call.gpu_start_s, call.gpu_seconds))
      add(timeline, lane_of(timeline, STREAMS, call.stream), call.gpu_start_s, call.gpu_seconds,
          name_index(timeline, (uintptr_t)call.work, call.work, true));
  }
  scan_close(scan);
  map_free(&timeline->name_index);
  timeline->name_index = (Map){0};
}

// The query's columns are the lane, the start, the duration, a name's id and the name. What lies outside
// the calls' time is clipped.
static void add_rows(Timeline *timeline, Trace *trace, Family family, const char *sql) {
  double origin = trace_origin_seconds(trace);
  FOR_EACH_ROW(row, trace, sql) {
    double start = column_seconds(row, 1) - origin, end = fmin(start + column_seconds(row, 2), timeline->end);
    start = fmax(start, timeline->start);
    if (end < start || !is_shown(timeline, start, end - start)) continue;
    add(timeline, lane_of(timeline, family, sqlite3_column_int(row, 0)), start, end - start,
        name_index(timeline, sqlite3_column_int64(row, 3), column_text(row, 4), false));
  }
}

static json_t *lane_name(Trace *trace, Family family, const Lane *lane) {
  if (family == CALLBACKS) return json_string("callbacks");
  uint32_t level = lane->id & 0xff;
  if (family == RANGES)
    return level && !lane->shared ? json_formatted("NVTX level %u", level) : json_string("other NVTX ranges");
  if (lane->shared) return json_string(family == THREADS ? "other threads" : "other streams");
  sqlite3_stmt *row = rows_start(
      trace,
      family == THREADS
          ? "SELECT printf('%.15s %d', coalesce(name, 'thread'), tid) FROM threads WHERE id = ?"
          : "SELECT printf('GPU %d %s', device, iif(kind = 'legacy', 'default stream', 'stream ' || id))"
            " FROM streams WHERE id = ?");
  sqlite3_bind_int64(row, 1, lane->id);
  json_t *name = query_next(row) ? json_text(column_text(row, 0))
                                 : json_formatted("%s %u", family == THREADS ? "thread" : "stream", lane->id);
  sqlite3_finalize(row);
  return name;
}

static json_t *lane_bars(const Lane *lane) {
  json_t *bars = json_array();
  for (size_t i = 0; i < lane->bars.count; i++) {
    const Bar *bar = &lane->bars.items[i];
    double length = bar->end - bar->start;
    int busy = length > bar->busy ? (int)(100 * bar->busy / length) : 100;
    json_array_append_new(bars, json_pack("[f,f,i,I,i]", round(bar->start * 1e7) / 10,
                                          round(length * 1e7) / 10, bar->name, (json_int_t)bar->count, busy));
  }
  return bars;
}

static json_t *draw(Trace *trace, const AnalysisOptions *scope, Timeline timeline) {
  timeline.names = json_pack("[s]", "other");
  add_calls(&timeline, trace, scope);
  add_rows(&timeline, trace, CALLBACKS,
           "SELECT 0, start_ns, duration_ns, 0, 'callback' FROM callback_runs ORDER BY start_ns");
  add_rows(&timeline, trace, RANGES,
           "SELECT thread_id << 8 | coalesce(depth + 1, 0), start_ns, duration_ns, name_id, name"
           " FROM range_log JOIN range_names ON id = name_id WHERE coalesce(depth, 0) < 3 ORDER BY start_ns, "
           "depth");
  static const char *const styles[] = {
      [RANGES] = "range", [THREADS] = "host", [CALLBACKS] = "wait", [STREAMS] = "gpu"};
  json_t *lanes = json_array();
  for (Family family = 0; family < FAMILY_COUNT; family++) {
    for (size_t i = 0; i < timeline.lane_count[family]; i++) {
      Lane *lane = &timeline.lanes[family][i];
      json_array_append_new(lanes, json_pack("{s:o,s:s,s:o}", "name", lane_name(trace, family, lane), "style",
                                             styles[family], "bars", lane_bars(lane)));
      free(lane->bars.items);
    }
  }
  map_free(&timeline.name_index);
  bool empty = timeline.start > timeline.end;
  return json_pack("{s:f,s:f,s:o,s:o}", "start_s", empty ? 0 : timeline.start, "end_s",
                   empty ? 0 : timeline.end, "names", timeline.names, "lanes", lanes);
}

json_t *timeline_overview(Trace *trace, const AnalysisOptions *scope) {
  return draw(trace, scope,
              (Timeline){.from = -INFINITY, .to = INFINITY, .start = INFINITY, .end = -INFINITY});
}

json_t *timeline_between(Trace *trace, double from_s, double to_s) {
  return draw(trace, &(AnalysisOptions){.to_s = to_s},
              (Timeline){.from = from_s, .to = to_s, .start = from_s, .end = to_s});
}
