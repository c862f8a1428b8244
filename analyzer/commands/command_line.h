// Sorts a verb's command line into options and other words, with getopt_long.
#pragma once

#include "analyzer/commands/command.h"

extern const Option help_option;  // every verb has it

// `words` begins with the verb. `arguments` has room for all of them. Parsing ends at --help.
bool command_line_parse(Arguments *arguments, int count, char **words, Error *error);
