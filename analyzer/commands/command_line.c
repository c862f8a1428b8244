#include "analyzer/commands/command_line.h"

#include <ctype.h>
#include <getopt.h>
#include <string.h>

#include "analyzer/util/memory.h"
#include "analyzer/util/text.h"

enum { FIRST_LONG_CODE = 256 };  // getopt_long returns a letter, or this plus a long option's index

const Option help_option = {"help", 'h', NULL, "show this help"};

typedef struct {
  char *letters;
  struct option *names;
} GetoptTables;

// The index after the command's own options is that of --help.
static const Option *option_at(const Command *command, size_t index) {
  return index < option_count(command) ? &command->options[index] : &help_option;
}

static const Option *option_of_code(const Command *command, int code) {
  if (code >= FIRST_LONG_CODE) return option_at(command, (size_t)(code - FIRST_LONG_CODE));
  for (size_t i = 0; code && i <= option_count(command); i++)
    if (option_at(command, i)->letter == code) return option_at(command, i);
  return NULL;
}

static GetoptTables getopt_tables(const Command *command) {
  size_t count = option_count(command) + 1;
  GetoptTables tables = {allocate(count + 2, 2), allocate(count + 1, sizeof(struct option))};
  // Keep the words in their order, whatever POSIXLY_CORRECT says, and print no errors.
  char *end = stpcpy(tables.letters, "+:");
  for (size_t i = 0; i < count; i++) {
    const Option *option = option_at(command, i);
    tables.names[i] = (struct option){option->name, option->value ? required_argument : no_argument, NULL,
                                      FIRST_LONG_CODE + (int)i};
    if (option->letter) *end++ = option->letter;
    if (option->letter && option->value) *end++ = ':';
  }
  return tables;
}

// getopt_long takes any word as a value. Such values as "-", "-1" and "-my-folder" are meant as one.
static bool is_no_value(const Command *command, const char *word) {
  if (starts_with(word, "--")) return !word[2] || isalpha((unsigned char)word[2]);
  if (word[0] != '-' || !word[1]) return false;
  for (const char *letter = word + 1; *letter; letter++) {
    const Option *option = option_of_code(command, *letter);
    if (!option || option->value) return option != NULL;
  }
  return true;
}

// `word` holds the option that getopt_long has answered with `code`. Returns NULL where that is wrong.
static const Option *checked_option(const Command *command, const char *word, int code, Error *error) {
  const Option *option = option_of_code(command, code == '?' || code == ':' ? optopt : code);
  if (!option) {
    fail(error, "%s has no option %s; see `cuwhy %s --help`", command->name, word, command->name);
  } else if (word[1] == '-' && !starts_with(word + 2, option->name)) {
    // An abbreviation in a script would break as soon as a new option begins the same way.
    fail(error, "%s has no option %.*s; did you mean --%s?", command->name, (int)strcspn(word, "="), word,
         option->name);
  } else if (code == '?') {
    fail(error, "--%s takes no value", option->name);
  } else if (option->value && (code == ':' || !*optarg)) {
    fail(error, "--%s needs a value: %s", option->name, option->value);
  } else {
    return option;
  }
  return NULL;
}

// Reads the next option in words[optind], and its value.
static bool take_option(Arguments *arguments, GetoptTables tables, int count, char **words, Error *error) {
  const Command *command = arguments->command;
  int at = optind;
  int code = getopt_long(count, words, tables.letters, tables.names, NULL);
  const Option *option = checked_option(command, words[at], code, error);
  if (!option) return false;
  bool took_next_word = optind == at + 2;
  if (took_next_word && is_no_value(command, optarg))
    return fail(error, "--%s needs a value before %s: %s. If that is the value, write --%s=%s", option->name,
                optarg, option->value, option->name, optarg);
  arguments->wants_help = option == &help_option;
  if (arguments->wants_help) return true;
  OptionValues *values = &arguments->values[option - command->options];
  values->items = reallocate((void *)values->items, values->count + 1, sizeof *values->items);
  values->items[values->count++] = optarg;
  return true;
}

// A query may begin with an SQL comment, which has a space where an option has its name.
static bool is_option(const char *word) { return word[0] == '-' && word[1] && !starts_with(word, "-- "); }

bool command_line_parse(Arguments *arguments, int count, char **words, Error *error) {
  GetoptTables tables = getopt_tables(arguments->command);
  bool valid = true, options_ended = false;
  for (optind = 1; valid && !arguments->wants_help && optind < count;) {
    if (options_ended || !is_option(words[optind])) {
      arguments->words[arguments->word_count++] = words[optind++];
      options_ended |= arguments->command->takes_program;
    } else if (!strcmp(words[optind], "--")) {
      options_ended = true;
      optind++;
    } else {
      valid = take_option(arguments, tables, count, words, error);
    }
  }
  free(tables.letters);
  free(tables.names);
  return valid;
}
