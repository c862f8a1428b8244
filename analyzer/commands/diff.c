#include "analyzer/compare/diff.h"

#include "analyzer/commands/report.h"
#include "analyzer/render/diff_text.h"
#include "analyzer/util/memory.h"

static int run_diff(const Arguments *arguments) {
  bool json = argument_flag(arguments, "json"), markdown = argument_flag(arguments, "markdown");
  if (json && markdown) return command_fail("choose one of --json and --markdown");
  Error error;
  JobOptions options;
  if (!arguments_job_options(arguments, &options, &error)) return command_error(&error);
  options.totals = true;
  json_t *before = job_report(arguments->words[0], &options, &error);
  json_t *after = before ? job_report(arguments->words[1], &options, &error) : NULL;
  json_t *diff = after ? diff_reports(before, after) : NULL;
  json_decref(before);
  json_decref(after);
  if (!diff) return command_error(&error);
  if (json) {
    print_json(diff, stdout);
  } else {
    write_diff(&(Document){.out = stdout, .markdown = markdown}, diff, argument_flag(arguments, "all"));
  }
  json_decref(diff);
  return EXIT_SUCCESS;
}

const Command diff_command = {
    .name = "diff",
    .summary = "Compare two runs: findings, times and set-up",
    .usage = "BEFORE AFTER",
    .details = "BEFORE and AFTER are traces. Lines may have moved between them.\n",
    .examples =
        "cuwhy diff trace-before trace-after\n"
        "cuwhy diff --markdown trace-main trace-branch > comment.md\n",
    .options = (const Option[]){{"all", 'a', NULL, "show every row, not only the largest changes"},
                                {"json", 0, NULL, "print JSON"},
                                {"markdown", 0, NULL, "print Markdown"},
                                JOB_OPTIONS,
                                {0}},
    .min_words = 2,
    .max_words = 2,
    .run = run_diff,
};
