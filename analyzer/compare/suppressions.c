#include "analyzer/compare/suppressions.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>

#include "analyzer/compare/editor_text.h"
#include "analyzer/compare/names.h"
#include "analyzer/compare/rule_names.h"
#include "analyzer/job/words.h"
#include "analyzer/util/fields.h"
#include "analyzer/util/text.h"

enum { MAX_FILE_BYTES = 1 << 20 };

static char *trim(char *text, const char *unwanted) {
  text += strspn(text, unwanted);
  for (char *end = text + strlen(text); end > text && strchr(unwanted, end[-1]);) *--end = '\0';
  return text;
}

static char *copy_or_null(const char *text) { return text && *text ? format_text("%s", text) : NULL; }

static void drop_comment(char *line) {
  for (char *at = line; (at = strchr(at, '#')); at++) {
    if (at > line && at[-1] != ' ') continue;
    *at = '\0';
    return;
  }
}

static bool names_lambda(const char *function) {
  static const char start[] = "lambda in ";
  return !strncasecmp(function + strspn(function, " \"'"), start, strlen(start));
}

static bool ends_in_line_number(const char *text) {
  const char *colon = strrchr(text, ':');
  return colon && colon[1] && !colon[1 + strspn(colon + 1, "0123456789")];
}

// Cuts "in FUNCTION" off the end of a place, and returns the function. A file's name may hold " in " too,
// and so does a lambda's.
static char *split_function(char *place) {
  char *last = strncasecmp(place, "in ", 3) ? NULL : place;
  for (char *at = place; !(last && names_lambda(last + 3)) && (at = strcasestr(at, " in ")); at++)
    last = at + 1;
  if (!last || (last > place && ends_in_line_number(last))) return NULL;
  *last = '\0';
  return trim(last + 3, " \"'");
}

// A place without debug info, as reports print it: "app+0x1f", "step (app+0x1f)".
static bool parse_address(char *place, Suppression *suppression) {
  char *plus = strrchr(place, '+'), *end;
  if (!plus || strncasecmp(plus, "+0x", 3) != 0) return false;
  long long address = strtoll(plus + 1, &end, 16);
  char *open = NULL;
  for (char *at = place; *end == ')' && (at = strstr(at, " (")) && at < plus; at++) open = at;
  if (address <= 0 || end[open != NULL]) return false;
  *plus = '\0';
  if (!strncasecmp(place, "in ", 3) && open != place + 2) place += 3;
  if (open) {
    *open = '\0';
    suppression->function = copy_or_null(trim(place, " "));
  }
  suppression->file = copy_or_null(open ? open + 2 : place);
  suppression->address = address;
  return true;
}

static bool parse_place(char *place, Suppression *suppression, Error *error) {
  if (!strncasecmp(place, "at ", 3)) place += 3;
  if (parse_address(place, suppression)) return true;
  suppression->function = copy_or_null(split_function(place));
  for (char *at = place; (at = strchr(at, '\\'));) *at = '/';
  char *colon = strrchr(place, ':');
  if (colon && !strchr(colon, '/')) {
    char *number = trim(colon + 1, " \"'"), *end;
    suppression->line = strtol(number, &end, 10);
    if (*end || suppression->line <= 0)
      return fail(error, "'%.80s' is no line number; write FILE:LINE, or FILE in FUNCTION", number);
    *colon = '\0';
  }
  char *file = trim(place, " \"'");
  while (starts_with(file, "./")) file += 2;
  if (suppression->line && !*file) return fail(error, "a line number needs a file before it");
  suppression->file = copy_or_null(file);
  if (suppression->line) return true;
  if (*file && !strpbrk(file, ".*/<"))
    return fail(error, "'%.80s' is no file name; for a function, write 'in %.80s'", file, file);
  const char *space = strrchr(path_name(file), ' ');
  if (space && !strpbrk(space, ".*>"))
    return fail(error, "did not expect '%.80s'; a comment starts with #", space + 1);
  return true;
}

static bool parse_line(char *line, Suppression *suppression, Error *error) {
  char *cause = strsep(&line, " ,;:"), *rule = trim(strsep(&cause, "/"), "\"'");
  if (strcmp(rule, "*") != 0) {
    const Rule *known = rule_named(rule, error);
    if (!known) return false;
    suppression->rule = known->name;
  }
  suppression->cause = copy_or_null(cause ? trim(cause, "\"'") : NULL);
  for (char *at = suppression->cause; at && (at = strchr(at, '_'));) *at = '-';
  return !line || parse_place(trim(line, " ,;"), suppression, error);
}

bool suppressions_parse(const char *name, const char *bytes, size_t size, Suppressions *list, Error *error) {
  char *text = plain_text(name, bytes, size, error);
  if (!text) return false;
  bool valid = true;
  size_t number = 0;
  for (char *rest = text; rest && valid;) {
    char *line = strsep(&rest, "\n");
    number++;
    drop_comment(line);
    line = trim(line, " ,;");
    if (!*line) continue;
    ARRAY_PUSH(*list, (Suppression){.source_line = number});
    Error cause;
    valid = parse_line(line, &list->items[list->count - 1], &cause) ||
            fail(error, "%s:%zu: %s", name, number, cause.message);
  }
  free(text);
  return valid;
}

bool suppressions_read(const char *path, Suppressions *list, Error *error) {
  FILE *file = fopen(path, "re");
  if (!file) return fail(error, "cannot read %s: %s", path, strerror(errno));
  char *bytes = allocate(MAX_FILE_BYTES + 1, 1);
  size_t size = fread(bytes, 1, MAX_FILE_BYTES + 1, file);
  bool valid = ferror(file)            ? fail(error, "cannot read %s: %s", path, strerror(errno))
               : size > MAX_FILE_BYTES ? fail(error, "%s is too large for a suppression file", path)
                                       : suppressions_parse(path, bytes, size, list, error);
  fclose(file);
  free(bytes);
  return valid;
}

void suppressions_free(Suppressions *list) {
  for (size_t i = 0; i < list->count; i++) {
    free(list->items[i].cause);
    free(list->items[i].file);
    free(list->items[i].function);
  }
  free(list->items);
}

// Names may hold brackets themselves, as operator[] does.
static bool name_matches(const char *pattern, const char *name) {
  return !pattern || !strcasecmp(pattern, name) || !fnmatch(pattern, name, FNM_CASEFOLD);
}

// The pattern may leave out leading folders, which differ from machine to machine.
static bool file_matches(const char *pattern, const char *path) {
  while (!name_matches(pattern, path)) {
    path = strchr(path, '/');
    if (!path) return false;
    path++;
  }
  return true;
}

static bool matches(const Suppression *suppression, const json_t *finding) {
  const json_t *place = field(finding, "location");
  const char *function = field_text(place, "function");
  return name_matches(suppression->rule, field_text(finding, "rule")) &&
         name_matches(suppression->cause, field_text(finding, "cause")) &&
         file_matches(suppression->file, field_text(place, field(place, "file") ? "file" : "binary")) &&
         (!suppression->line || suppression->line == field_int(place, "line")) &&
         (!suppression->address || suppression->address == field_int(place, "address")) &&
         (name_matches(suppression->function, function) ||
          name_matches(suppression->function, kernel_words(function).text));
}

bool suppressions_match(Suppressions *list, const json_t *finding) {
  bool matched = false;
  json_t *names = all_names(finding);
  FOR_EACH_ITEM(name, names) {
    for (size_t i = 0; i < list->count; i++)
      if (matches(&list->items[i], name)) matched = list->items[i].used = true;
  }
  json_decref(names);
  return matched;
}
