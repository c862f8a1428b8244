#include "analyzer/compare/rule_pages.h"

#include <string.h>

#include "embed.h"

// The build defines RULE_PAGES with one X(symbol, name) for each file docs/rules/NAME.md.
#define X(symbol, name) EMBED(symbol, "docs/rules/" name ".md");
RULE_PAGES
#undef X

const char *rule_page(const char *rule) {
#define X(symbol, name) {name, symbol},
  static const char *const pages[][2] = {RULE_PAGES{NULL, NULL}};
#undef X
  size_t i = 0;
  while (pages[i][0] && strcmp(pages[i][0], rule) != 0) i++;
  return pages[i][1];
}
