#include "analyzer/software/cxx_name.h"

#include <ctype.h>
#include <string.h>

#include "analyzer/util/text.h"

static const char ANONYMOUS[] = "(anonymous namespace)::";

CxxName cxx_name(const char *function) {
  CxxName name = {0};
  size_t length = 0;
  int depth = 0;
  for (const char *at = function ? function : ""; *at && !name.has_parameters; at++) {
    if (*at == '(' && starts_with(at, ANONYMOUS))
      at += strlen(ANONYMOUS) - 1;
    else if (*at == '<')
      depth++, name.is_template = true;
    else if (*at == '>')
      depth -= depth > 0;
    else if (depth)
      continue;
    else if (*at == '(')
      name.has_parameters = true;
    else if (*at == ' ')
      length = 0;
    else if (length + 1 < MAX_IDENTIFIER)
      name.scoped[length++] = *at;
  }
  name.scoped[length] = '\0';
  return name;
}

CxxName cxx_argument(const char *text) {
  char argument[MAX_IDENTIFIER];
  text += strspn(text, " &");
  snprintf(argument, sizeof argument, "%.*s", (int)strcspn(text, "<,>"), text);
  return cxx_name(argument);
}

const char *cxx_unscoped(const CxxName *name) {
  const char *colon = strrchr(name->scoped, ':');
  return colon ? colon + 1 : name->scoped;
}

Piece cxx_parameters(const char *function) {
  const char *close = strrchr(function, ')');
  if (!close || (close[1] && strcmp(close + 1, " const") != 0) || ends_with(function, "operator()"))
    return (Piece){0};
  int depth = 0;
  for (const char *at = close; at > function; at--) {
    depth += (*at == ')') - (*at == '(');
    if (!depth) return (Piece){at + 1, close};
  }
  return (Piece){0};
}

// Drops the qualifiers of a namespace, but not those of a template or function: Stage<4>::run stays.
static void drop_namespaces(char *name) {
  char *to = name;
  for (const char *from = name; *from;) {
    char *word = to;
    while (*from == ':' && word > name && (isalnum((unsigned char)word[-1]) || word[-1] == '_')) word--;
    if (starts_with(from, ANONYMOUS)) {
      from += strlen(ANONYMOUS);
    } else if (word < to && starts_with(from, "::") && !isupper((unsigned char)*word)) {
      to = word;
      from += 2;
    } else {
      *to++ = *from++;
    }
  }
  *to = '\0';
}

void cxx_shorten(char *function) {
  if (starts_with(function, "void "))
    memmove(function, function + strlen("void "), strlen(function) - strlen("void"));
  Piece parameters = cxx_parameters(function);
  if (parameters.begin) function[parameters.begin - 1 - function] = '\0';
  drop_namespaces(function);
}
