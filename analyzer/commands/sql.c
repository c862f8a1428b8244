#include <stdlib.h>

#include "analyzer/commands/querying.h"

static int run_sql(const Arguments *arguments) {
  Error error;
  TablePrinter printer;
  if (!querying_printer(arguments, &printer, &error)) return command_error(&error);
  TraceOptions options = arguments_trace_options(arguments);
  Merged *merged = merged_open(arguments->words[0], &options, &error);
  if (!merged) return command_error(&error);
  const char *query = arguments->words[1];
  merged_expect(merged, query);
  bool printed = querying_load(merged, &error) && querying_print(merged, query, &printer, &error);
  if (printed) table_finish(&printer);
  merged_close(merged);
  return printed ? EXIT_SUCCESS : command_error(&error);
}

const Command sql_command = {
    .name = "sql",
    .summary = "Query a trace with SQL",
    .usage = "TRACE QUERY",
    .details =
        "The views are calls, kernels, copies, graph_launches, callbacks, allocations, compiles, ranges,\n"
        "stack_frames, processes and losses. Times are nanoseconds. A folder reads as one trace.\n",
    .examples =
        "cuwhy sql trace 'SELECT name, count(*), sum(duration_ns) FROM kernels GROUP BY name'\n"
        "cuwhy sql --format csv trace 'SELECT file, line, bytes FROM allocations WHERE freed_ns IS NULL'\n"
        "cuwhy sql trace 'PRAGMA table_info(kernels)'\n",
    .options = (const Option[]){FORMAT_OPTION, OWN_OPTION, {0}},
    .min_words = 2,
    .max_words = 2,
    .run = run_sql,
};
