#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/commands/querying.h"
#include "analyzer/commands/report.h"
#include "analyzer/trace/database.h"
#include "analyzer/trace/files.h"
#include "analyzer/trace/query.h"
#include "analyzer/util/memory.h"
#include "analyzer/views/computed.h"

#define EVER_NS 9e18

// Every view of what happened is built on one of these tables, so it follows them.
static bool narrow(sqlite3 *db, const AnalysisOptions *part) {
  static const char *const tables[] = {"call_log", "callback_runs", "range_log", "host_samples"};
  static const char origin[] = "(SELECT value FROM meta WHERE key = 'started_ns')";
  bool done = true;
  for (size_t i = 0; done && i < COUNT_OF(tables); i++) {
    // An empty table stands in for one that an older format lacks.
    if (database_has_table(db, "temp", tables[i])) continue;
    char *sql = format_text(
        "CREATE TEMP VIEW %s AS SELECT * FROM main.%s WHERE start_ns - %s BETWEEN %.0f AND %.0f", tables[i],
        tables[i], origin, part->from_s > 0 ? fmin(part->from_s * 1e9, EVER_NS) : -EVER_NS,
        part->to_s > 0 ? fmin(part->to_s * 1e9, EVER_NS) : EVER_NS);
    done = query_run(db, sql);
    free(sql);
  }
  return done;
}

static bool is_whole(const AnalysisOptions *part) { return part->from_s <= 0 && part->to_s <= 0; }

static bool choose_part(const Arguments *arguments, AnalysisOptions *part, Error *error) {
  return arguments_from_and_to(arguments, part, error) &&
         (is_whole(part) || trace_files_count(arguments->words[0]) <= 1 ||
          fail(error, "--from and --to need the trace of one process: name its .db file"));
}

static bool select_part(Merged *merged, const AnalysisOptions *part, Error *error) {
  return is_whole(part) || narrow(merged_db(merged), part) ||
         fail(error, "cannot select the part: %s", sqlite3_errmsg(merged_db(merged)));
}

// The system limits one word of a command line to 128 KiB, so a longer query comes on stdin.
static char *read_query(const char *word, Error *error) {
  if (strcmp(word, "-") != 0) return format_text("%s", word);
  char *query = NULL;
  size_t capacity = 0;
  ssize_t length = getdelim(&query, &capacity, '\0', stdin);
  if (length > 0 && query[length - 1]) return query;
  if (length > 0)
    fail(error, "the query has a zero byte; it must be text in UTF-8");
  else
    fail(error, feof(stdin) ? "the query is empty" : "cannot read the query: %m");
  free(query);
  return NULL;
}

static bool print_query(const Arguments *arguments, const char *query, TablePrinter *printer, Error *error) {
  TraceOptions options = arguments_trace_options(arguments);
  AnalysisOptions part = {0};
  if (!choose_part(arguments, &part, error)) return false;
  Merged *merged = merged_open(arguments->words[0], &options, computed_views(&part), error);
  if (!merged) return false;
  merged_expect(merged, query);
  bool printed = querying_load(merged, error) && select_part(merged, &part, error) &&
                 querying_print(merged, query, printer, error);
  if (printed) table_finish(printer);
  merged_close(merged);
  return printed;
}

static int run_sql(const Arguments *arguments) {
  Error error;
  TablePrinter printer;
  if (!querying_printer(arguments, &printer, &error)) return command_error(&error);
  char *query = read_query(arguments->words[1], &error);
  bool printed = query && print_query(arguments, query, &printer, &error);
  free(query);
  return printed ? EXIT_SUCCESS : command_error(&error);
}

const Command sql_command = {
    .name = "sql",
    .summary = "Query a trace with SQL",
    .usage = "TRACE QUERY",
    .details =
        "The views are calls, kernels, copies, graph_launches, callbacks, allocations, compiles, ranges,\n"
        "samples, steps, operations, call_details, stack_details, stack_frames, processes and losses.\n"
        "Times are nanoseconds. A folder reads as one trace. A QUERY of - is read from stdin.\n",
    .examples =
        "cuwhy sql trace 'SELECT name, count(*), sum(duration_ns) FROM kernels GROUP BY name'\n"
        "cuwhy sql --format csv trace 'SELECT file, line, bytes FROM allocations WHERE freed_ns IS NULL'\n"
        "cuwhy sql trace 'SELECT number, duration_ns, gpu_busy_ns FROM steps ORDER BY 2 DESC LIMIT 5'\n"
        "cuwhy sql trace 'PRAGMA table_info(kernels)'\n",
    .options = (const Option[]){FORMAT_OPTION, FROM_AND_TO_OPTIONS, OWN_OPTION, {0}},
    .min_words = 2,
    .max_words = 2,
    .run = run_sql,
};
