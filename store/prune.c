#include "store/prune.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "call_kind.h"
#include "embed.h"
#include "store/system.h"

EMBED(prune_sql, "store/prune.sql");
EMBED(prune_generation_sql, "store/prune_generation.sql");
EMBED(lasting_apis_sql, "store/lasting_apis.sql");

// As parts of the database's size, and at most.
enum { CHUNK_PART = 12, SPARED_PART = 5, LASTING_PART = 10, HISTORY_PART = 12, GENERATION_PART = 2 };
enum { LARGEST_CHUNK = 8 << 20, MOST_SPARED = 500000, MOST_LASTING = 100000, MOST_HISTORY = 50000 };
enum { ROW_BYTES = 90 };

// Where a chunk ends.
typedef struct Mark {
  STAILQ_ENTRY(Mark) link;
  int64_t call_id, work_id, time_ns, generation;
  SharedRows unused;  // no later call refers to these
} Mark;

// The usual steps, which the recorder names in `meta`.
typedef struct {
  int64_t asked_from_ns, from_ns, to_ns, first_id, last_id, last_work_id;
} Spared;

struct Pruner {
  sqlite3 *db;
  Tables *tables;
  uint64_t database_bytes, chunk_written, generation_written;
  STAILQ_HEAD(, Mark) marks;
  Mark newest, deleted;
  SharedRows retired;
  Spared spared;
};

typedef struct {
  const char *name;
  int64_t value;
} Parameter;

static uint64_t at_most(uint64_t value, uint64_t limit) { return value < limit ? value : limit; }

static int64_t rows_in_part(const Pruner *pruner, unsigned part, uint64_t most) {
  return (int64_t)at_most(pruner->database_bytes / part / ROW_BYTES, most);
}

// The parameters end with one that has no name. A row that a statement gives goes into `results`.
static int run_script(sqlite3 *db, const char *sql, const Parameter *parameters, int64_t *const *results) {
  int result = SQLITE_OK;
  while (!result && *sql) {
    sqlite3_stmt *statement = NULL;
    result = sqlite3_prepare_v2(db, sql, -1, &statement, &sql);
    if (!statement) continue;
    for (const Parameter *parameter = parameters; parameter->name; parameter++) {
      int index = sqlite3_bind_parameter_index(statement, parameter->name);
      if (index) sqlite3_bind_int64(statement, index, parameter->value);
    }
    int columns = sqlite3_step(statement) == SQLITE_ROW && results ? sqlite3_column_count(statement) : 0;
    for (int column = 0; column < columns; column++)
      *results[column] = sqlite3_column_int64(statement, column);
    result = sqlite3_finalize(statement);
  }
  return result;
}

Pruner *pruner_open(sqlite3 *db, Tables *tables, uint64_t database_bytes) {
  Pruner *pruner = malloc(sizeof *pruner);
  if (!pruner) return NULL;
  *pruner = (Pruner){.db = db, .tables = tables, .database_bytes = database_bytes};
  STAILQ_INIT(&pruner->marks);
  return pruner;
}

void pruner_close(Pruner *pruner) {
  for (Mark *mark = pruner ? STAILQ_FIRST(&pruner->marks) : NULL, *next; mark; mark = next) {
    next = STAILQ_NEXT(mark, link);
    free(mark);
  }
  free(pruner);
}

uint64_t pruner_chunk_bytes(const Pruner *pruner) {
  return at_most(pruner->database_bytes / CHUNK_PART, LARGEST_CHUNK);
}

bool pruner_has_chunk(const Pruner *pruner) { return !STAILQ_EMPTY(&pruner->marks); }

int pruner_note_written(Pruner *pruner, uint64_t bytes) {
  pruner->chunk_written += bytes;
  pruner->generation_written += bytes;
  if (pruner->chunk_written < pruner_chunk_bytes(pruner)) return SQLITE_OK;
  pruner->chunk_written = 0;
  // Equal shapes and arguments share a row only for a while, so that old rows fall out of use.
  if (pruner->generation_written >= pruner->database_bytes / GENERATION_PART) {
    pruner->generation_written = 0;
    pruner->newest.generation++;
    pruner->retired = tables_retire_shared_rows(pruner->tables);
  }
  Mark *newest = &pruner->newest, *mark = malloc(sizeof *mark);
  if (!mark) return SQLITE_NOMEM;
  int result = run_script(pruner->db,
                          "SELECT max(:call, coalesce(max(id), 0)), max(:work, coalesce(max(work_id), 0)),"
                          " max(:time, coalesce(max(start_ns) + 1, :now)) FROM call_log WHERE id > :call",
                          (Parameter[]){{":call", newest->call_id},
                                        {":work", newest->work_id},
                                        {":time", newest->time_ns},
                                        {":now", clock_ns(CLOCK_MONOTONIC)},
                                        {0}},
                          (int64_t *[]){&newest->call_id, &newest->work_id, &newest->time_ns});
  newest->unused = pruner->retired;
  *mark = *newest;
  STAILQ_INSERT_TAIL(&pruner->marks, mark, link);
  return result;
}

// Of a stretch that is too large, or partly deleted already, the rest is spared.
static int find_spared(Pruner *pruner) {
  int64_t from_ns = 0, to_ns = 0;
  int result = run_sql(pruner->db, "SELECT value FROM meta WHERE key = 'usual_from_ns'", &from_ns);
  if (!result) result = run_sql(pruner->db, "SELECT value FROM meta WHERE key = 'usual_to_ns'", &to_ns);
  Spared *spared = &pruner->spared;
  if (result || from_ns == spared->asked_from_ns || to_ns < from_ns) return result;
  // Other threads' calls of that time may not be written yet.
  if (to_ns > pruner->newest.time_ns && from_ns > STAILQ_FIRST(&pruner->marks)->time_ns) return SQLITE_OK;
  spared->asked_from_ns = from_ns;
  return run_script(pruner->db,
                    "SELECT min(start_ns), max(start_ns), min(id), max(id), max(work_id) FROM ("
                    " SELECT * FROM call_log WHERE id > :cut AND start_ns BETWEEN :from AND :to ORDER BY id"
                    " LIMIT :most) GROUP BY NULL",
                    (Parameter[]){{":cut", pruner->deleted.call_id},
                                  {":from", from_ns},
                                  {":to", to_ns},
                                  {":most", rows_in_part(pruner, SPARED_PART, MOST_SPARED)},
                                  {0}},
                    (int64_t *[]){&spared->from_ns, &spared->to_ns, &spared->first_id, &spared->last_id,
                                  &spared->last_work_id});
}

// Rows come roughly in the order of their times, so the search stops some seconds past the cut.
static int delete_timed_rows(sqlite3 *db, const Parameter *parameters) {
  static const char SPAN_END[] = "start_ns + duration_ns";
  static const char *const TABLES[][3] = {
      {"waits", "start_ns", SPAN_END},         {"host_samples", "start_ns", SPAN_END},
      {"own_time", "start_ns", SPAN_END},      {"driver_spans", "start_ns", SPAN_END},
      {"node_runs", "start_ns", SPAN_END},     {"callback_runs", "start_ns", SPAN_END},
      {"range_log", "start_ns", SPAN_END},     {"clock_reads", "time_ns", "time_ns"},
      {"memory_levels", "time_ns", "time_ns"}, {"collective_log", "time_ns", "time_ns"},
  };
  int result = SQLITE_OK;
  for (size_t i = 0; i < sizeof TABLES / sizeof *TABLES && !result; i++) {
    const char *table = TABLES[i][0], *start = TABLES[i][1], *end = TABLES[i][2];
    char sql[512];
    snprintf(sql, sizeof sql,
             "DELETE FROM %s WHERE rowid < coalesce((SELECT rowid FROM %s WHERE %s > :time + 5e9 LIMIT 1), 1 "
             "<< 62)"
             " AND %s < :time AND NOT (%s >= :spared_from AND %s <= :spared_to)",
             table, table, start, end, end, start);
    result = run_script(db, sql, parameters, NULL);
  }
  return result;
}

// Nothing tells when these rows fall out of use, and a later call may refer to any. So they go only once they
// are very many, as a leak's calls do.
static int thin_described_rows(sqlite3 *db, const Parameter *parameters) {
  static const char *const TABLES[][2] = {
      {"streams", "SELECT stream_id AS used FROM call_log"},
      {"communicators", "SELECT communicator_id AS used FROM collective_log"},
      {"pitches",
       "SELECT detail_id AS used FROM call_log WHERE api_id IN (SELECT id FROM apis WHERE kind IN ('copy', "
       "'memset'))"
       " UNION SELECT object_id FROM graph_nodes"},
      {"kernel_functions",
       "SELECT function_id AS used FROM launch_shapes UNION SELECT function_id FROM graph_nodes"
       " UNION SELECT function_id FROM node_runs"},
      {"module_images",
       "SELECT object_id AS used FROM call_log WHERE api_id IN (SELECT id FROM apis WHERE kind LIKE "
       "'module-%')"
       " UNION SELECT module_id FROM kernel_functions"},
  };
  int result = SQLITE_OK;
  for (size_t i = 0; i < sizeof TABLES / sizeof *TABLES && !result; i++) {
    const char *table = TABLES[i][0];
    char sql[768];
    snprintf(sql, sizeof sql,
             "DELETE FROM %s WHERE id > (SELECT id FROM %s ORDER BY id LIMIT 1 OFFSET :most_lasting / 2)"
             " AND id < (SELECT id FROM %s ORDER BY id DESC LIMIT 1 OFFSET :most_lasting / 2)"
             " AND id NOT IN (SELECT DISTINCT used FROM (%s) WHERE used IS NOT NULL)",
             table, table, table, TABLES[i][1]);
    result = run_script(db, sql, parameters, NULL);
  }
  return result;
}

int pruner_delete_chunk(Pruner *pruner) {
  int result = find_spared(pruner);
  Mark *oldest = STAILQ_FIRST(&pruner->marks), cut = *oldest;
  STAILQ_REMOVE_HEAD(&pruner->marks, link);
  free(oldest);
  const Spared *spared = &pruner->spared;
  bool spares = spared->first_id && spared->first_id <= cut.call_id;
  const Parameter parameters[] = {{":cut", cut.call_id},
                                  {":time", cut.time_ns},
                                  {":last_work", cut.work_id},
                                  {":shapes", cut.unused.shapes},
                                  {":arguments", cut.unused.arguments},
                                  {":first", spares ? spared->first_id : cut.call_id + 1},
                                  {":last", spares ? spared->last_id : cut.call_id},
                                  {":spared_from", spared->from_ns},
                                  {":spared_to", spared->to_ns},
                                  {":last_spared_work", spared->last_work_id},
                                  {":most_lasting", rows_in_part(pruner, LASTING_PART, MOST_LASTING)},
                                  {":most_history", rows_in_part(pruner, HISTORY_PART, MOST_HISTORY)},
                                  {":captured", CALL_CAPTURED},
                                  {":outside_window", CALL_OUTSIDE_WINDOW},
                                  {":not_ready", RESULT_NOT_READY},
                                  {0}};
  if (!result) result = run_script(pruner->db, lasting_apis_sql, parameters, NULL);
  if (!result) result = run_script(pruner->db, prune_sql, parameters, NULL);
  if (!result) result = delete_timed_rows(pruner->db, parameters);
  if (cut.generation != pruner->deleted.generation) {
    if (!result) result = run_script(pruner->db, prune_generation_sql, parameters, NULL);
    if (!result) result = thin_described_rows(pruner->db, parameters);
  }
  pruner->deleted = cut;
  return result;
}
