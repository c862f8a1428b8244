#include "analyzer/trace/piece.h"

#include <inttypes.h>
#include <math.h>

#include "analyzer/trace/database.h"
#include "analyzer/trace/internal.h"
#include "analyzer/trace/query.h"
#include "analyzer/util/progress.h"

// A launch takes about 150 bytes of memory.
enum { USUAL_LIMIT = 11000000, LEAST_LIMIT = 1000 };
enum { LEAST_MARGIN = 2048 };  // calls: a full launch queue, and as many others

// All in calls, as they relate to the limit on launches.
enum {
  MOST_CALLS_FACTOR = 4,  // a trace may be large without launching much
  CUT_DIVISOR = 4,        // what is judged of too large a part
  SMALL_DIVISOR = 10,     // a trace that is loaded whole, whatever part is asked for
  MARGIN_DIVISOR = 200,   // on each side of a part, for the work that is queued across its ends
};

typedef struct {
  int64_t first, last;
} Ids;

typedef struct {
  double start, end;  // nanoseconds; doubles cannot overflow, whatever the file holds
} Times;

int64_t chosen_launch_limit(Error *error) {
  const char *text = getenv("CUWHY_MAX_LAUNCHES");
  if (!text || !*text) return 0;
  char *end;
  int64_t limit = strtoll(text, &end, 10);
  if (!*end && limit >= LEAST_LIMIT) return limit < INT64_MAX / 8 ? limit : INT64_MAX / 8;
  fail(error, "CUWHY_MAX_LAUNCHES needs a whole number of at least %d, not '%s'", LEAST_LIMIT, text);
  return -1;
}

bool file_is_large(size_t bytes) {
  enum { BYTES_PER_LAUNCH = 100 };
  int64_t limit = chosen_launch_limit(&(Error){0});
  return bytes / BYTES_PER_LAUNCH > (uint64_t)(limit > 0 ? limit : USUAL_LIMIT);
}

const TracePiece *trace_piece(const Trace *trace) { return &trace->piece; }

// The first value of a query whose parameters are ?1 and ?2 for the ids, and ?3 for a count.
static int64_t ask(Trace *trace, const char *sql, Ids ids, int64_t count, int64_t absent) {
  sqlite3_stmt *query = query_prepare(trace->db, sql);
  sqlite3_bind_int64(query, 1, ids.first);
  sqlite3_bind_int64(query, 2, ids.last);
  sqlite3_bind_int64(query, 3, count);
  int64_t value = query_next(query) ? sqlite3_column_int64(query, 0) : absent;
  sqlite3_finalize(query);
  return value;
}

#define AMONG " FROM call_log WHERE id BETWEEN ?1 AND ?2"
#define AMONG_LAUNCHES AMONG " AND api_id IN (SELECT id FROM apis WHERE kind IN ('launch', 'graph-launch'))"

// Both stop at the far end.
static int64_t id_from_first(Trace *trace, Ids ids, int64_t steps) {
  return ask(trace, "SELECT id" AMONG " ORDER BY id LIMIT 1 OFFSET ?3", ids, steps, ids.last);
}

static int64_t id_from_last(Trace *trace, Ids ids, int64_t steps) {
  return ask(trace, "SELECT id" AMONG " ORDER BY id DESC LIMIT 1 OFFSET ?3", ids, steps, ids.first);
}

static int64_t first_start(Trace *trace, Ids ids) {
  return ask(trace, "SELECT start_ns" AMONG " ORDER BY id LIMIT 1", ids, 0, 0);
}

static double start_of_first(Trace *trace, Ids ids) { return (double)first_start(trace, ids); }

static double end_of_last(Trace *trace, Ids ids) {
  return (double)ask(trace, "SELECT start_ns + duration_ns" AMONG " ORDER BY id DESC LIMIT 1", ids, 0, 0);
}

// Ids have gaps, so there are at most this many calls.
static uint64_t span_of(Ids ids) { return (uint64_t)ids.last - (uint64_t)ids.first; }

// Ids rise with time, but for threads that race. The margin makes up for those.
static int64_t id_at(Trace *trace, Ids ids, double time) {
  while (ids.first < ids.last) {
    int64_t middle = ids.first + (int64_t)(span_of(ids) / 2);
    if (start_of_first(trace, (Ids){middle, ids.last}) < time)
      ids.first = middle + 1;
    else
      ids.last = middle;
  }
  return ids.first;
}

static Times asked_times(Trace *trace, const PieceRequest *request, double origin) {
  Times times = {request->from_s > 0 ? origin + request->from_s * 1e9 : -INFINITY,
                 request->to_s > 0 ? origin + request->to_s * 1e9 : INFINITY};
  if (!request->range) return times;
  sqlite3_stmt *hull = query_prepare(trace->db,
                                     "SELECT min(start_ns), max(start_ns + duration_ns) FROM range_log"
                                     " WHERE name_id IN (SELECT id FROM range_names WHERE name = ?)");
  sqlite3_bind_text(hull, 1, request->range, -1, SQLITE_STATIC);
  if (query_next(hull))
    times = (Times){fmax(times.start, sqlite3_column_double(hull, 0)),
                    fmin(times.end, sqlite3_column_double(hull, 1))};
  sqlite3_finalize(hull);
  return times;
}

static bool is_too_large(Trace *trace, Ids ids, int64_t limit) {
  if (span_of(ids) < (uint64_t)limit) return false;
  progress_update("Counting launches", 0, 0);
  return ask(trace, "SELECT 1" AMONG_LAUNCHES " LIMIT 1 OFFSET ?3", ids, limit, 0) ||
         ask(trace, "SELECT 1" AMONG " LIMIT 1 OFFSET ?3", ids, MOST_CALLS_FACTOR * limit, 0);
}

// Takes the rows. A table that an old format lacks is hidden already, by an empty one.
static bool hide_table(Trace *trace, const char *table, char *rows) {
  char *sql = format_text("CREATE TEMP VIEW %s AS %s", table, rows);
  bool hidden = database_has_table(trace->db, "temp", table) || query_run(trace->db, sql);
  free(sql);
  free(rows);
  return hidden;
}

static bool hide_tables(Trace *trace, Ids ids, Times times) {
  static const char *const TIMED[] = {"waits",     "own_time",      "host_samples",
                                      "node_runs", "callback_runs", "range_log"};
  // Which stacks are of host time is a fact of the whole run.
  helpers_find(trace);
  bool hidden =
      hide_table(trace, "call_log",
                 format_text("SELECT * FROM main.call_log WHERE id BETWEEN %" PRId64 " AND %" PRId64,
                             ids.first, ids.last));
  for (size_t i = 0; hidden && i < COUNT_OF(TIMED); i++)
    hidden = hide_table(
        trace, TIMED[i],
        format_text("SELECT * FROM main.%s WHERE start_ns + duration_ns >= %.0f AND start_ns <= %.0f",
                    TIMED[i], times.start, times.end));
  return hidden &&
         hide_table(trace, "clock_reads",
                    format_text("SELECT * FROM main.clock_reads WHERE time_ns BETWEEN %.0f AND %.0f",
                                times.start, times.end)) &&
         // With the tensors that were alive at its start.
         hide_table(trace, "tensor_log",
                    format_text("SELECT max(time_ns) AS time_ns, thread_id, device, address, bytes, stack_id"
                                " FROM main.tensor_log WHERE time_ns < %.0f GROUP BY address HAVING bytes > 0"
                                " UNION ALL SELECT time_ns, thread_id, device, address, bytes, stack_id"
                                " FROM main.tensor_log WHERE time_ns BETWEEN %.0f AND %.0f",
                                times.start, times.start, times.end));
}

// A clean-up or a poll after the last launch would crowd out the work. Returns its calls if it is that long.
static int64_t long_tail(Trace *trace, Ids part, int64_t limit) {
  Ids tail = {id_from_last(trace, part, limit - limit / CUT_DIVISOR), part.last};
  tail.first = ask(trace, "SELECT id" AMONG_LAUNCHES " ORDER BY id DESC LIMIT 1", tail, 0, tail.last);
  int64_t calls = ask(trace, "SELECT count(*) - 1" AMONG, tail, 0, 0);
  return 2 * calls > limit / CUT_DIVISOR ? calls : 0;
}

// The end is kept, since it shows the program as it runs for days, and how it failed.
static void cut_to_end(Trace *trace, Ids *part, int64_t limit, double origin) {
  TracePiece *piece = &trace->piece;
  piece->is_cut = true;
  piece->launches_limit = limit;
  piece->calls = limit / CUT_DIVISOR + long_tail(trace, *part, limit);
  piece->asked_from_s = fmax(0, start_of_first(trace, *part) - origin) * 1e-9;
  part->first = id_from_last(trace, *part, piece->calls - 1);
  piece->from_s = fmax(0, start_of_first(trace, *part) - origin) * 1e-9;
  piece->to_s = fmax(0, end_of_last(trace, *part) - origin) * 1e-9;
}

bool trace_narrow(Trace *trace, const PieceRequest *request, Error *error) {
  int64_t limit = chosen_launch_limit(error);
  if (limit < 0) return false;
  int64_t most = limit ? limit : request->most_launches ? request->most_launches : USUAL_LIMIT;
  if (!limit) limit = USUAL_LIMIT;
  Ids any = {INT64_MIN, INT64_MAX};
  Ids all = {id_from_first(trace, any, 0), id_from_last(trace, any, 0)};
  bool is_small = span_of(all) < (uint64_t)limit / SMALL_DIVISOR;
  if (all.first >= all.last || (is_small && span_of(all) < (uint64_t)most)) return true;

  double origin = (double)trace_meta_int(trace, "started_ns", 0);
  if (origin <= 0) origin = start_of_first(trace, all);
  Times asked = asked_times(trace, request, origin);
  Ids part = {id_at(trace, all, asked.start), 0};
  part.last = id_at(trace, (Ids){part.first, all.last}, asked.end);
  if (is_too_large(trace, part, most))
    cut_to_end(trace, &part, most, origin);
  else if (is_small)
    return true;

  int64_t margin = limit / MARGIN_DIVISOR > LEAST_MARGIN ? limit / MARGIN_DIVISOR : LEAST_MARGIN;
  Ids loaded = {id_from_last(trace, (Ids){all.first, part.first}, margin),
                id_from_first(trace, (Ids){part.last, all.last}, margin)};
  TracePiece *piece = &trace->piece;
  piece->first_id = loaded.first;
  piece->start_ns = first_start(trace, loaded);
  piece->lacks_start = loaded.first > all.first;
  piece->lacks_end = loaded.last < all.last;
  if (!piece->lacks_start && !piece->lacks_end) return true;
  Times times = {piece->lacks_start ? start_of_first(trace, loaded) : (double)INT64_MIN,
                 piece->lacks_end ? end_of_last(trace, loaded) : (double)INT64_MAX};
  return hide_tables(trace, loaded, times) ||
         fail(error, "%s is damaged: %s", trace->path, sqlite3_errmsg(trace->db));
}
