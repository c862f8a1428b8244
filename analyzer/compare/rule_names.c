#include "analyzer/compare/rule_names.h"

#include <ctype.h>
#include <string.h>

#include "analyzer/compare/rule_pages.h"
#include "analyzer/rules/registry.h"

static char canonical(char typed) { return typed == '_' ? '-' : (char)tolower((unsigned char)typed); }

// The length of the longest part that the two names have in common.
static size_t likeness(const char *typed, const char *name) {
  size_t longest = 0;
  for (const char *a = typed; *a; a++) {
    for (const char *b = name; *b; b++) {
      size_t length = 0;
      while (a[length] && canonical(a[length]) == b[length]) length++;
      if (length > longest) longest = length;
    }
  }
  return longest;
}

const Rule *rule_named(const char *name, Error *error) {
  const Rule *nearest = NULL;
  size_t best = 3;  // less than this in common is chance
  for (const Rule *const *rule = RULES; *rule; rule++) {
    size_t score = likeness(name, (*rule)->name);
    if (score == strlen(name) && score == strlen((*rule)->name)) return *rule;
    if (score <= best) continue;
    best = score;
    nearest = *rule;
  }
  if (nearest) {
    fail(error, "there is no rule '%.80s'; did you mean %s?", name, nearest->name);
  } else {
    fail(error, "there is no rule '%.80s'; `cuwhy explain` lists them", name);
  }
  return NULL;
}

bool rule_choice(const char *name, RuleChoice *choice, Error *error) {
  Words typed = words("%s", name);
  char *cause = typed.text;
  *choice = (RuleChoice){.rule = rule_named(strsep(&cause, "/"), error)};
  if (!choice->rule || !cause) return choice->rule != NULL;
  choice->cause = words("%s", cause);
  for (char *at = choice->cause.text; *at; at++) *at = canonical(*at);
  const char *page = rule_page(choice->rule->name);
  return (page && strstr(page, words("\n- `%s`", choice->cause.text).text)) ||
         fail(error, "%s has no cause '%.80s'; `cuwhy explain %s` lists them", choice->rule->name, cause,
              choice->rule->name);
}
