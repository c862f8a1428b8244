#include "analyzer/commands/report.h"

#include "analyzer/job/words.h"
#include "analyzer/render/html.h"
#include "analyzer/render/output.h"
#include "analyzer/render/report_text.h"
#include "analyzer/util/memory.h"

bool print_verdict(const char *trace_path, const TraceOptions *options, FILE *out, Error *error) {
  json_t *report = job_report(trace_path, &(JobOptions){.trace = *options}, error);
  if (!report) return false;
  Document document = {.out = out};
  write_report(&document, report, false);
  char *path = shell_word(trace_path);
  document_paragraph(&document, STYLE_DIM,
                     "Trace: %s   More: cuwhy report --html FILE, cuwhy stats, cuwhy explain RULE", path);
  free(path);
  json_decref(report);
  return true;
}

bool arguments_from_and_to(const Arguments *arguments, AnalysisOptions *scope, Error *error) {
  if (!argument_number(arguments, "from", &scope->from_s, error) ||
      !argument_number(arguments, "to", &scope->to_s, error))
    return false;
  if (argument_flag(arguments, "to") && scope->to_s <= scope->from_s)
    return fail(error, "--to must be later than --from");
  return true;
}

bool arguments_job_options(const Arguments *arguments, JobOptions *options, Error *error) {
  *options = (JobOptions){.trace = arguments_trace_options(arguments),
                          .analysis.range = argument_value(arguments, "range")};
  return arguments_from_and_to(arguments, &options->analysis, error);
}

// All but ASCII is escaped, so that no name can steer a terminal.
void print_json(const json_t *json, FILE *out) {
  json_dumpf(json, out, JSON_INDENT(1) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
  fputc('\n', out);
}

static int save_html(const Arguments *arguments, json_t *report, const JobOptions *options) {
  const char *path = argument_value(arguments, "html");
  Error error;
  FILE *out = output_open(path, &error);
  if (!out) return command_error(&error);
  write_html(arguments->words[0], report, options, !argument_flag(arguments, "no-sources"), out);
  return output_close(out, path, &error) ? EXIT_SUCCESS : command_error(&error);
}

static int run_report(const Arguments *arguments) {
  bool json = argument_flag(arguments, "json"), markdown = argument_flag(arguments, "markdown");
  bool html = argument_flag(arguments, "html");
  if (json + markdown + html > 1) return command_fail("choose one of --json, --markdown and --html");
  if (argument_flag(arguments, "no-sources") && !html) return command_fail("--no-sources needs --html");
  Error error;
  JobOptions options;
  if (!arguments_job_options(arguments, &options, &error)) return command_error(&error);
  options.totals = html;
  options.cell = argument_value(arguments, "cell");
  json_t *report = job_report_or_nothing(arguments->words[0], &options, &error);
  if (!report) return command_error(&error);
  int status = EXIT_SUCCESS;
  if (html) {
    status = save_html(arguments, report, &options);
  } else if (json) {
    print_json(report, stdout);
  } else {
    write_report(&(Document){.out = stdout, .markdown = markdown}, report, argument_flag(arguments, "all"));
  }
  json_decref(report);
  return status;
}

const Command report_command = {
    .name = "report",
    .summary = "Say why a recorded run lost time, where, and what a fix would recover",
    .usage = "TRACE",
    .details =
        "TRACE is a folder from `cuwhy run`, or one .db file in it. Its program may still be running.\n",
    .examples =
        "cuwhy report trace\n"
        "cuwhy report --html report.html trace\n"
        "cuwhy report --from 30 --all trace\n",
    .options = (const Option[]){{"all", 'a', NULL, "also show every note, and the evidence of each finding"},
                                {"json", 0, NULL, "print JSON"},
                                {"markdown", 0, NULL, "print Markdown"},
                                {"html", 0, "FILE", "write one self-contained page"},
                                {"no-sources", 0, NULL, "leave your source lines out of the page"},
                                JOB_OPTIONS,
                                {"cell", 0, "NAME", "report the part as this notebook cell, as %%cuwhy does"},
                                {0}},
    .min_words = 1,
    .max_words = 1,
    .run = run_report,
};
