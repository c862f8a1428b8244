#include "analyzer/trace/merged.h"

#include <string.h>

#include "analyzer/trace/database.h"
#include "analyzer/trace/query.h"
#include "analyzer/trace/watch.h"
#include "analyzer/util/progress.h"
#include "analyzer/util/strings.h"
#include "analyzer/util/text.h"

typedef struct {
  const char *name;
  bool needed;
} MergedColumn;

// A view or a table. Its first column is `process`.
typedef struct {
  const char *name;
  ARRAY(MergedColumn) columns;
  bool needed;
} Relation;

struct Merged {
  TraceFiles files;
  TraceOptions options;
  ComputedViews computed;
  unsigned wanted;  // a bit for each computed view that a query reads
  Trace *only;      // where there is one file
  sqlite3 *db;
  ARRAY(Relation) relations;
  Strings names;  // of relations and columns
  Strings processes;
  int64_t step_budget;
};

static bool run_built(sqlite3 *db, sqlite3_str *built) {
  char *sql = sqlite3_str_finish(built);
  bool done = sql && query_run(db, sql);
  sqlite3_free(sql);
  return done;
}

static bool create_relation(Merged *merged, sqlite3 *model, const char *name) {
  Relation relation = {.name = strings_add(&merged->names, name)};
  ARRAY_PUSH(relation.columns, (MergedColumn){.name = "process"});
  sqlite3_str *create = sqlite3_str_new(NULL);
  sqlite3_str_appendf(create, "CREATE TABLE \"%w\" (process", name);
  sqlite3_stmt *columns =
      query_prepare(model, "SELECT name, type FROM pragma_table_info(?) WHERE name != 'process'");
  sqlite3_bind_text(columns, 1, name, -1, SQLITE_STATIC);
  while (query_next(columns)) {
    ARRAY_PUSH(relation.columns, (MergedColumn){.name = strings_add(&merged->names, query_text(columns, 0))});
    sqlite3_str_appendf(create, ", \"%w\" %s", query_text(columns, 0), query_text(columns, 1));
  }
  sqlite3_finalize(columns);
  sqlite3_str_appendall(create, ")");
  ARRAY_PUSH(merged->relations, relation);
  return run_built(merged->db, create);
}

static bool create_relations(Merged *merged) {
  merged->db = database_open_scratch();
  sqlite3 *model = database_open_empty();
  bool created = merged->db && model && database_add_views(model) && query_run(model, merged->computed.sql);
  sqlite3_stmt *names = query_prepare(model,
                                      "SELECT name FROM sqlite_temp_master WHERE type = 'view'"
                                      " UNION ALL SELECT name FROM sqlite_master WHERE type = 'table'");
  while (created && query_next(names)) created = create_relation(merged, model, query_text(names, 0));
  sqlite3_finalize(names);
  sqlite3_close(model);
  return created;
}

static Trace *open_file(Merged *merged, size_t position, Error *error) {
  Trace *trace = trace_open(merged->files.paths[position], &merged->options, error);
  if (trace && trace_prepare_views(trace, error) &&
      (query_run(trace_db(trace), merged->computed.sql) ||
       fail(error, "cannot make a temporary table: %s", sqlite3_errmsg(trace_db(trace))))) {
    merged->step_budget += trace_step_budget(trace);
    return trace;
  }
  trace_close(trace);
  return NULL;
}

Merged *merged_open(const char *path, const TraceOptions *options, ComputedViews computed, Error *error) {
  Merged *merged = allocate(1, sizeof *merged);
  merged->options = *options;
  merged->computed = computed;
  bool opened = trace_files_list(path, &merged->files, error);
  if (opened && merged->files.count == 1) {
    merged->only = open_file(merged, 0, error);
    opened = merged->only != NULL;
  } else if (opened) {
    opened = create_relations(merged) || fail(error, "cannot make a temporary database for %s", path);
  }
  if (opened) return merged;
  merged_close(merged);
  return NULL;
}

void merged_close(Merged *merged) {
  if (!merged) return;
  trace_close(merged->only);
  sqlite3_close_v2(merged->db);
  for (size_t i = 0; i < merged->relations.count; i++) free(merged->relations.items[i].columns.items);
  free(merged->relations.items);
  strings_free(&merged->names);
  strings_free(&merged->processes);
  trace_files_free(&merged->files);
  free(merged);
}

sqlite3 *merged_db(Merged *merged) { return merged->only ? trace_db(merged->only) : merged->db; }

int64_t merged_step_budget(const Merged *merged) { return merged->step_budget; }

static void want_if_computed(Merged *merged, const char *name) {
  for (size_t i = 0; name && merged->computed.names[i]; i++)
    if (!strcasecmp(name, merged->computed.names[i])) merged->wanted |= 1U << i;
}

static bool fill_computed(const Merged *merged, Trace *trace, Error *error) {
  return !merged->wanted || merged->computed.fill(trace, merged->wanted, merged->computed.context, error);
}

static int note_read(void *context, int action, const char *table, const char *column, const char *schema,
                     const char *view) {
  (void)schema;
  Merged *merged = context;
  want_if_computed(merged, view);
  // Some pragmas act as soon as they are prepared.
  if (action == SQLITE_PRAGMA) return SQLITE_IGNORE;
  for (size_t i = 0; action == SQLITE_READ && i < merged->relations.count; i++) {
    Relation *relation = &merged->relations.items[i];
    if (strcasecmp(relation->name, table) != 0) continue;
    relation->needed = true;
    for (size_t j = 0; j < relation->columns.count; j++)
      relation->columns.items[j].needed |= !strcasecmp(relation->columns.items[j].name, column);
  }
  return SQLITE_OK;
}

// SQLite does not report the columns that USING and NATURAL compare.
static void note_join_columns(Merged *merged, const char *sql) {
  bool natural = strcasestr(sql, "natural") != NULL;
  const char *using = strcasestr(sql, "using");
  for (size_t i = 0; (natural || using) && i < merged->relations.count; i++) {
    Relation *relation = &merged->relations.items[i];
    if (!strcasestr(sql, relation->name)) continue;
    relation->needed = true;
    for (size_t j = 0; j < relation->columns.count; j++)
      relation->columns.items[j].needed |= natural || strcasestr(using, relation->columns.items[j].name);
  }
}

void merged_expect(Merged *merged, const char *sql) {
  sqlite3 *db = merged_db(merged);
  sqlite3_set_authorizer(db, note_read, merged);
  sqlite3_finalize(query_prepare(db, sql));
  sqlite3_set_authorizer(db, NULL, NULL);
  note_join_columns(merged, sql);
  for (size_t i = 0; i < merged->relations.count; i++)
    if (merged->relations.items[i].needed) want_if_computed(merged, merged->relations.items[i].name);
}

// The expression that reads a column from one file. ?1 is what its ids are raised by.
static void append_source(sqlite3_str *select, const char *table, const char *column) {
  bool is_id = ends_with(column, "_id") || (!strcmp(column, "id") && strcmp(table, "devices") != 0);
  if (is_id)
    sqlite3_str_appendf(
        select, ", CASE WHEN %s BETWEEN 1 AND 9e18 AND typeof(%s) = 'integer' THEN %s + ?1 ELSE %s END",
        column, column, column, column);
  else if (!strcmp(table, "stacks") && (!strcmp(column, "native") || !strcmp(column, "python")))
    sqlite3_str_appendf(
        select,
        ", CASE WHEN json_valid(%s) THEN (SELECT json_group_array(value + ?1) FROM json_each(%s)) END",
        column, column);
  else
    sqlite3_str_appendf(select, ", \"%w\"", column);
}

static sqlite3_stmt *prepare_built(sqlite3 *db, sqlite3_str *built) {
  char *sql = sqlite3_str_finish(built);
  sqlite3_stmt *statement = sql ? query_prepare(db, sql) : NULL;
  sqlite3_free(sql);
  return statement;
}

static sqlite3_stmt *prepare_select(sqlite3 *db, const Relation *relation) {
  sqlite3_str *select = sqlite3_str_new(NULL);
  sqlite3_str_appendall(select, "SELECT ?1");
  for (size_t i = 1; i < relation->columns.count; i++)
    if (relation->columns.items[i].needed)
      append_source(select, relation->name, relation->columns.items[i].name);
  sqlite3_str_appendf(select, " FROM \"%w\"", relation->name);
  return prepare_built(db, select);
}

static sqlite3_stmt *prepare_insert(sqlite3 *db, const Relation *relation) {
  sqlite3_str *insert = sqlite3_str_new(NULL);
  sqlite3_str_appendf(insert, "INSERT INTO \"%w\" VALUES (?", relation->name);
  for (size_t i = 1; i < relation->columns.count; i++)
    sqlite3_str_appendall(insert, relation->columns.items[i].needed ? ", ?" : ", NULL");
  sqlite3_str_appendall(insert, ")");
  return prepare_built(db, insert);
}

static bool copy_relation(Merged *merged, const Relation *relation, Trace *trace, size_t position,
                          const char *process, Error *error) {
  sqlite3_stmt *select = prepare_select(trace_db(trace), relation);
  sqlite3_stmt *insert = prepare_insert(merged->db, relation);
  sqlite3_bind_int64(select, 1, (int64_t)position * MERGED_ID_STRIDE);
  if (relation->columns.items[0].needed) sqlite3_bind_text(insert, 1, process, -1, SQLITE_STATIC);
  bool written = true;
  int64_t steps_left = trace_step_budget(trace);
  watch_begin(trace_db(trace), &steps_left);
  while (written && query_next(select)) {
    for (int i = 1; i < sqlite3_column_count(select); i++)
      sqlite3_bind_value(insert, i + 1, sqlite3_column_value(select, i));
    written = query_apply(insert);
  }
  const char *file = merged->files.paths[position];
  if (!written) fail(error, "cannot copy %s to a temporary file: %s", file, sqlite3_errmsg(merged->db));
  bool read = sqlite3_finalize(select) == SQLITE_OK && select;
  if (!read) fail(error, "cannot read %s: %s", file, watch_failure(trace_db(trace)));
  watch_end(trace_db(trace));
  sqlite3_finalize(insert);
  return read && written;
}

// One pid can have several files: after exec, or in containers.
static const char *name_process(Merged *merged, const Trace *trace) {
  char *name = format_text("%s", trace_process_name(trace));
  for (int repeat = 2; strings_contain(&merged->processes, name); repeat++) {
    free(name);
    name = format_text("%s#%d", trace_process_name(trace), repeat);
  }
  const char *kept = strings_add(&merged->processes, name);
  free(name);
  return kept;
}

static bool copy_file(Merged *merged, size_t position, Error *error) {
  Trace *trace = open_file(merged, position, error);
  if (!trace) return false;
  const char *process = name_process(merged, trace);
  bool copied = fill_computed(merged, trace, error) && query_run(merged->db, "BEGIN");
  for (size_t i = 0; copied && i < merged->relations.count; i++)
    if (merged->relations.items[i].needed)
      copied = copy_relation(merged, &merged->relations.items[i], trace, position, process, error);
  if (copied && !query_run(merged->db, "COMMIT"))
    copied = fail(error, "cannot write a temporary file: %s", sqlite3_errmsg(merged->db));
  if (!copied) query_run(merged->db, "ROLLBACK");
  trace_close(trace);
  return copied;
}

static void count_as_loss(Merged *merged, const char *file, const Error *why) {
  sqlite3_str *insert = sqlite3_str_new(NULL);
  sqlite3_str_appendf(insert, "INSERT INTO losses VALUES (%Q, 'unreadable-file', 1, %Q)", path_name(file),
                      why->message);
  run_built(merged->db, insert);
}

bool merged_load(Merged *merged, void (*skipped)(const Error *why), Error *error) {
  if (merged->only) return fill_computed(merged, merged->only, error);
  ARRAY(Error) failures = {0};
  for (size_t i = 0; i < merged->files.count; i++) {
    progress_update("Reading traces", i, merged->files.count);
    Error why = {"cannot write a temporary file"};
    if (copy_file(merged, i, &why)) continue;
    count_as_loss(merged, merged->files.paths[i], &why);
    ARRAY_PUSH(failures, why);
  }
  bool any_read = failures.count < merged->files.count;
  for (size_t i = 0; i < failures.count; i++) {
    if (any_read)
      skipped(&failures.items[i]);
    else if (i == 0)
      fail(error, "none of the %zu files can be read: %s", failures.count, failures.items[0].message);
  }
  free(failures.items);
  return any_read;
}
