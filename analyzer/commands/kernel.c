#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "analyzer/commands/command.h"
#include "analyzer/commands/python.h"

static const char install_or_explain[] =
    "import importlib.util, runpy, sys\n"
    "sys.path = [folder for folder in sys.path if folder]\n"
    "if not importlib.util.find_spec('cuwhy'):\n"
    "    print(f'cuwhy: the kernel needs the cuwhy wheel installed in {sys.executable}', file=sys.stderr)\n"
    "    sys.exit(2)\n"
    "runpy.run_module('cuwhy._kernel', run_name='__main__')\n";

static int run_kernel(const Arguments *arguments) {
  if (strcmp(arguments->words[0], "install") != 0)
    return command_fail("there is no `cuwhy kernel %s`; try `cuwhy kernel install`", arguments->words[0]);
  const char *name = argument_value(arguments, "name");
  char *python = chosen_python(arguments);
  // Without --prefix, its NULL ends the list.
  execlp(python, python, "-c", install_or_explain, "install", name ? name : "cuwhy",
         argument_value(arguments, "prefix"), NULL);
  int status = command_fail("cannot start %s: %s", python, strerror(errno));
  free(python);
  return status;
}

const Command kernel_command = {
    .name = "kernel",
    .summary = "Add a Jupyter kernel in which %%cuwhy reports on one cell",
    .usage = "install",
    .details = "The Python needs cuwhy's wheel and ipykernel.\n",
    .examples =
        "cuwhy kernel install\n"
        "cuwhy kernel install --name cuwhy-jax --python ~/envs/jax/bin/python\n",
    .options = (const Option[]){{"name", 0, "NAME", "the kernel's name (default: cuwhy)"},
                                {"prefix", 0, "DIR", "install under DIR/share/jupyter, and not for the user"},
                                PYTHON_OPTION,
                                {0}},
    .min_words = 1,
    .max_words = 1,
    .run = run_kernel,
};
