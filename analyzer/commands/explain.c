#include <ctype.h>
#include <string.h>

#include "analyzer/commands/command.h"
#include "analyzer/compare/rule_names.h"
#include "analyzer/compare/rule_pages.h"
#include "analyzer/rules/registry.h"
#include "analyzer/util/memory.h"
#include "analyzer/util/text.h"

// The page is Markdown that reads well as it is, once headings stand out and code is indented.
static void print_page(const char *page) {
  bool in_code = false;
  for (int length; *page; page += length + (page[length] != '\0')) {
    length = (int)strcspn(page, "\n");
    if (starts_with(page, "```")) {
      in_code = !in_code;
    } else if (!in_code && *page == '#') {
      int marks = (int)strspn(page, "# ");
      printf("%s%.*s%s\n", text_style(stdout, STYLE_BOLD), length - marks, page + marks,
             text_style(stdout, STYLE_PLAIN));
    } else {
      printf("%s%.*s\n", in_code && length ? "    " : "", length, page);
    }
  }
}

// A page begins with its heading, and then a sentence that says what the fault is.
static void print_first_sentence(const char *page) {
  const char *at = page + strcspn(page, "\n");
  for (at += strspn(at, "\n"); *at; at++) {
    putchar(*at == '\n' ? ' ' : *at);
    if (*at == '.' && isspace((unsigned char)at[1])) break;
  }
}

static int list_rules(void) {
  puts("`cuwhy explain RULE` describes one of these:\n");
  for (const Rule *const *rule = RULES; *rule; rule++) {
    const char *page = rule_page((*rule)->name);
    printf("  %-23s ", (*rule)->name);
    if (page) print_first_sentence(page);
    putchar('\n');
  }
  return EXIT_SUCCESS;
}

// Reports name it as they do a rule.
static int explain_start_up(void) {
  puts(
      "start-up is no fault. It is the time that goes into what happens only once: creating the context,\n"
      "imports, lazy loading, first allocations and warm-up. `cuwhy report --from SECONDS` leaves it out.");
  return EXIT_SUCCESS;
}

static int run_explain(const Arguments *arguments) {
  if (!arguments->word_count) return list_rules();
  if (!strcmp(arguments->words[0], "start-up")) return explain_start_up();
  Error error;
  RuleChoice choice;
  if (!rule_choice(arguments->words[0], &choice, &error)) return command_error(&error);
  const char *page = rule_page(choice.rule->name);
  if (!page) return command_fail("this build has no page on %s", choice.rule->name);
  print_page(page);
  return EXIT_SUCCESS;
}

const Command explain_command = {
    .name = "explain",
    .summary = "Describe a rule, with slow and fixed code",
    .usage = "[RULE[/CAUSE]]",
    .details = "Without RULE, lists the rules.\n",
    .examples = "cuwhy explain allocation-churn\n",
    .max_words = 1,
    .run = run_explain,
};
