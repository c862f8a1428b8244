// Which Python a verb means.
#pragma once

#include "analyzer/commands/command.h"

#define PYTHON_OPTION \
  { "python", 0, "PATH", "the Python to use (default: the one that cuwhy is installed in, or python3)" }

char *chosen_python(const Arguments *arguments);  // allocated; a path, or a name to look up in PATH
