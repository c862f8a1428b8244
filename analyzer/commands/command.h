// What a verb is, and how it reads its command line. A verb defines one Command, and has one line in
// the table in main.c.
#pragma once

#include <stdio.h>

#include "analyzer/trace/trace.h"
#include "analyzer/util/error.h"

typedef struct {
  const char *name;   // without its dashes
  char letter;        // 0 for no short form
  const char *value;  // what help calls its value; NULL for a flag
  const char *help;
} Option;

// For verbs that blame lines. arguments_trace_options reads it.
#define OWN_OPTION \
  { "own", 0, "PACKAGE", "count an installed package as your own code; may be repeated" }

typedef struct {
  const char **items;
  size_t count;
} OptionValues;

typedef struct Command Command;

typedef struct {
  const Command *command;
  char **words;  // what is not an option; ends with NULL
  size_t word_count;
  OptionValues *values;  // for each of the command's options
  bool wants_help;
} Arguments;

enum { ANY_WORD_COUNT = -1 };

struct Command {
  const char *name;
  const char *summary;    // one line, for `cuwhy --help`
  const char *usage;      // what follows the options: "TRACE QUERY"
  const char *details;    // lines for the verb's own help, each ending in a newline; may be NULL
  const char *examples;   // likewise; help indents them
  const Option *options;  // ends with {0}; may be NULL
  int min_words;
  int max_words;       // or ANY_WORD_COUNT
  bool takes_program;  // options end at the first word, which starts another program's command line
  int (*run)(const Arguments *arguments);  // returns the exit status
};

size_t option_count(const Command *command);

// Parses the verb's words, of which it is the first, answers --help, and runs the command.
int command_main(const Command *command, int count, char **words);
void command_print_help(const Command *command, FILE *out);

// Print "cuwhy: " and one line, made safe for a terminal, to stderr. The first two return EXIT_BAD_INPUT.
int command_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
int command_error(const Error *error);
void command_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

bool argument_flag(const Arguments *arguments, const char *name);
const char *argument_value(const Arguments *arguments, const char *name);  // the last one given, or NULL
OptionValues argument_values(const Arguments *arguments, const char *name);

// These leave the result as it is where the option is absent. A number is finite and not negative, and
// `choices` ends with NULL.
bool argument_number(const Arguments *arguments, const char *name, double *number, Error *error);
bool argument_choice(const Arguments *arguments, const char *name, const char *const *choices, int *index,
                     Error *error);

TraceOptions arguments_trace_options(const Arguments *arguments);
