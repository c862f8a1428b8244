#include <string.h>
#include <unistd.h>

#include "analyzer/commands/querying.h"
#include "analyzer/render/fit.h"
#include "analyzer/trace/query.h"
#include "analyzer/trace/reports/reports.h"
#include "analyzer/trace/reports/scope.h"
#include "analyzer/util/memory.h"
#include "analyzer/util/progress.h"
#include "analyzer/util/text.h"
#include "analyzer/views/computed.h"

enum { OVERVIEW_ROWS = 20 };

static const char lost_kinds_query[] = "SELECT group_concat(DISTINCT kind) FROM losses";

typedef struct {
  const Report *first;
  size_t count;
} Selection;

static void end_with_title(const Report *report, int column) {
  int length = 0;
  const char *title = report_title(report, &length);
  fit_print(stdout, (size_t)column, words("%.*s", length, title).text);
}

static int list_reports(void) {
  for (size_t i = 0; i < report_count; i++) end_with_title(&reports[i], printf("%-12s ", reports[i].name));
  return EXIT_SUCCESS;
}

static const Report *report_named(const char *name) {
  for (size_t i = 0; i < report_count; i++)
    if (!strcmp(reports[i].name, name)) return &reports[i];
  return NULL;
}

static bool select_reports(const Arguments *arguments, Selection *selection, Error *error) {
  *selection = (Selection){reports, report_count};
  const char *last = arguments->word_count ? arguments->words[arguments->word_count - 1] : NULL;
  if (!last || (report_named(last) && access(last, F_OK)))
    return fail(error, "stats needs a TRACE as its last word; see `cuwhy stats --help`");
  if (arguments->word_count == 1) return true;
  const Report *report = report_named(arguments->words[0]);
  if (!report)
    return fail(error, "there is no report '%s'; `cuwhy stats --list` names them", arguments->words[0]);
  *selection = (Selection){report, 1};
  return true;
}

static bool choose_printer(const Arguments *arguments, Selection selection, TablePrinter *printer,
                           Error *error) {
  if (!querying_printer(arguments, printer, error)) return false;
  double limit = printer->format == FORMAT_TABLE && selection.count > 1 ? OVERVIEW_ROWS : 0;
  if (!argument_number(arguments, "limit", &limit, error)) return false;
  printer->limit = limit < 1e15 ? (size_t)limit : 0;
  printer->for_people = true;
  return true;
}

static const char *query_of(const Report *report, const TablePrinter *printer) {
  return printer->format == FORMAT_TABLE && stream_columns(printer->out) ? report_for_terminal(report)
                                                                         : report->sql;
}

static bool load(Merged *merged, Selection selection, const TablePrinter *printer, const char *range,
                 Error *error) {
  reports_add_functions(merged_db(merged), &printer->limit);
  Scope *scope = scope_install(merged_db(merged));
  for (size_t i = 0; i < selection.count; i++) merged_expect(merged, query_of(&selection.first[i], printer));
  merged_expect(merged, lost_kinds_query);
  if (range) merged_expect(merged, scope_query);
  return querying_load(merged, error) && (!range || scope_narrow(scope, merged_db(merged), range, error));
}

static void print_title(const Report *report) {
  progress_end();
  printf("%s%s%s: ", text_style(stdout, STYLE_CYAN), report->name, text_style(stdout, STYLE_PLAIN));
  end_with_title(report, (int)(strlen(report->name) + strlen(": ")));
}

static void warn_of_losses(Merged *merged) {
  sqlite3_stmt *kinds = query_prepare(merged_db(merged), lost_kinds_query);
  fflush(stdout);
  if (query_next(kinds) && query_text(kinds, 0))
    command_warn("the trace is incomplete (%s); see `cuwhy stats losses`", query_text(kinds, 0));
  sqlite3_finalize(kinds);
}

static bool print_reports(Merged *merged, Selection selection, TablePrinter *printer, Error *error) {
  printer->most_steps = merged_step_budget(merged);
  for (size_t i = 0; i < selection.count; i++) {
    const Report *report = &selection.first[i];
    if (i && printer->format != FORMAT_JSON) putchar('\n');
    if (printer->format == FORMAT_TABLE) print_title(report);
    printer->report = selection.count > 1 ? report->name : NULL;
    if (!querying_print(merged, query_of(report, printer), printer, error)) return false;
  }
  table_finish(printer);
  if (selection.count == 1 && strcmp(selection.first->name, "losses") != 0) warn_of_losses(merged);
  return true;
}

static int run_stats(const Arguments *arguments) {
  if (argument_flag(arguments, "list")) return list_reports();
  Error error;
  Selection selection;
  TablePrinter printer;
  if (!select_reports(arguments, &selection, &error) ||
      !choose_printer(arguments, selection, &printer, &error))
    return command_error(&error);
  TraceOptions options = arguments_trace_options(arguments);
  const AnalysisOptions whole_run = {0};
  Merged *merged =
      merged_open(arguments->words[arguments->word_count - 1], &options, computed_views(&whole_run), &error);
  bool printed = merged && load(merged, selection, &printer, argument_value(arguments, "range"), &error) &&
                 print_reports(merged, selection, &printer, &error);
  merged_close(merged);
  return printed ? EXIT_SUCCESS : command_error(&error);
}

static const Option options[] = {
    FORMAT_OPTION,
    {"range", 0, "NAME", "count only what began inside the NVTX ranges of this name"},
    {"limit", 'n', "ROWS", "show at most this many rows of a report; 0 for all"},
    {"list", 0, NULL, "say what each report shows"},
    OWN_OPTION,
    {0},
};

const Command stats_command = {
    .name = "stats",
    .summary = "Show where the time and the memory went, as tables",
    .usage = "[REPORT] TRACE",
    .details =
        "The reports are apis, kernels, lines, steps, operators, libraries, layers, copies, latency,\n"
        "graphs, callbacks, allocations, memory, compiles, ranges and losses. Without a REPORT it shows\n"
        "them all.\n",
    .examples =
        "cuwhy stats trace\n"
        "cuwhy stats lines --range step trace\n"
        "cuwhy stats kernels --format csv trace > kernels.csv\n",
    .options = options,
    .max_words = 2,
    .run = run_stats,
};
