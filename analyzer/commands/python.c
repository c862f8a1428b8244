#include "analyzer/commands/python.h"

#include <unistd.h>

#include "analyzer/util/file.h"
#include "analyzer/util/memory.h"

// pip puts cuwhy beside the interpreter of its environment, which need not be active.
static char *python_beside_cuwhy(void) {
  char *self = realpath("/proc/self/exe", NULL);
  if (!self) return NULL;
  char *folder = path_directory(self);
  char *python = path_join(folder, "python3");
  free(folder);
  free(self);
  if (access(python, X_OK) == 0) return python;
  free(python);
  return NULL;
}

char *chosen_python(const Arguments *arguments) {
  const char *named = argument_value(arguments, "python");
  char *beside = named ? NULL : python_beside_cuwhy();
  return beside ? beside : format_text("%s", named ? named : "python3");
}
