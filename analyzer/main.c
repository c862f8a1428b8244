#include <errno.h>
#include <string.h>

#include "analyzer/commands/command.h"
#include "analyzer/util/memory.h"
#include "analyzer/util/text.h"
#include "version.h"

// In the order of `cuwhy --help`. Each is defined as NAME_command under commands/.
// clang-format off
#define VERBS(X) \
  X(run) X(report) X(explain) X(export) X(diff) X(check) X(stats) X(sql) X(start) X(stop) X(doctor) X(kernel)
// clang-format on

#define X(name) extern const Command name##_command;
VERBS(X)
#undef X

#define X(name) &name##_command,
static const Command *const commands[] = {VERBS(X) NULL};
#undef X

static int print_overview(void) {
  puts("cuwhy says why a CUDA program loses time, at which line, and what a fix would recover.\n");
  puts("Usage: cuwhy COMMAND [OPTIONS]\n\nCommands:");
  for (const Command *const *command = commands; *command; command++)
    printf("  %-9s %s\n", (*command)->name, (*command)->summary);
  puts(
      "\nExamples:\n"
      "  cuwhy run -o trace -- python train.py\n"
      "  cuwhy report --html report.html trace\n"
      "  cuwhy stats kernels trace\n"
      "\n`cuwhy COMMAND --help` gives a command's options.");
  return EXIT_SUCCESS;
}

static int run_verb(int count, char **words) {
  const char *verb = words[0];
  for (const Command *const *command = commands; *command; command++)
    if (!strcmp((*command)->name, verb)) return command_main(*command, count, words);
  if (strpbrk(verb, "/.") || starts_with(verb, "python"))
    return command_fail("there is no command '%s'; to record a program, use `cuwhy run -- %s`", verb, verb);
  return command_fail("there is no command '%s'; see `cuwhy --help`", verb);
}

static int dispatch(int count, char **words) {
  if (count < 1) return command_fail("a command is needed, as in `cuwhy run -- PROGRAM`; see `cuwhy --help`");
  const char *verb = words[0];
  if (!strcmp(verb, "--version")) {
    puts("cuwhy " CUWHY_VERSION);
    return EXIT_SUCCESS;
  }
  if (!strcmp(verb, "help") && count > 1) return run_verb(2, (char *[]){words[1], "--help", NULL});
  if (!strcmp(verb, "help") || !strcmp(verb, "--help") || !strcmp(verb, "-h")) return print_overview();
  return run_verb(count, words);
}

int main(int argc, char **argv) {
  int status = dispatch(argc - 1, argv + 1);
  if (fflush(stdout) || ferror(stdout)) return command_fail("cannot write the output: %s", strerror(errno));
  return status;
}
