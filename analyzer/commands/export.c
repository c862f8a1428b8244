#include "analyzer/commands/report.h"
#include "analyzer/render/chrome.h"
#include "analyzer/render/output.h"
#include "analyzer/util/fields.h"
#include "analyzer/util/text.h"

static bool export_report(const char *trace_path, const json_t *report, const JobOptions *options,
                          const char *path, Error *error) {
  FILE *out = output_open(path, error);
  if (!out) return false;
  FOR_EACH_ITEM(message, field(report, "unreadable"))
  command_warn("left out: %s", json_string_value(message));
  size_t cut = 0;
  bool written = write_chrome_trace(trace_path, report, options, out, &cut, error);
  if (cut)
    command_warn(
        "only the end of %zu process%s is exported, so that a viewer can open it: choose a part with --from "
        "and --to, or set CUWHY_MAX_LAUNCHES=1000000000 to export all",
        cut, cut == 1 ? "" : "es");
  return output_close(out, path, error) && written;
}

static int run_export(const Arguments *arguments) {
  Error error;
  JobOptions options;
  int format = 0;
  const char *path = argument_value(arguments, "output");
  if (!argument_choice(arguments, "format", (const char *[]){"chrome", NULL}, &format, &error) ||
      !arguments_job_options(arguments, &options, &error))
    return command_error(&error);
  if (!path && stream_is_terminal(stdout)) return command_fail("export needs -o FILE, or a pipe to write to");
  json_t *report = job_report(arguments->words[0], &options, &error);
  bool done = report && export_report(arguments->words[0], report, &options, path ? path : "-", &error);
  json_decref(report);
  return done ? EXIT_SUCCESS : command_error(&error);
}

const Command export_command = {
    .name = "export",
    .summary = "Write a trace's timeline for Perfetto",
    .usage = "TRACE",
    .details =
        "Open the file at ui.perfetto.dev. It has the threads and streams, an arrow from each launch to its\n"
        "work, NVTX ranges, the steps, the host samples and the findings.\n",
    .examples =
        "cuwhy export -o timeline.json trace\n"
        "cuwhy export --from 10 --to 12 trace | gzip > timeline.json.gz\n",
    .options = (const Option[]){{"format", 0, "FORMAT", "chrome, the default"},
                                {"output", 'o', "FILE", "where to write, in place of stdout"},
                                JOB_OPTIONS,
                                {0}},
    .min_words = 1,
    .max_words = 1,
    .run = run_export,
};
