#include "analyzer/render/stats_columns.h"

#include <string.h>

#include "analyzer/util/memory.h"

// Columns get room in this order: what a row is about, what a report is sorted by, and so on.
enum { SUBJECT, KEY_NUMBER, USUAL, MINOR, LEAST, BLANK };

static const double SUBJECTS_SHARE = 0.48;  // of the terminal's width, for all of them together

static const struct {
  const char *name;
  int rank;
} ranks[] = {
    {"name", SUBJECT},           {"file", SUBJECT},           {"operator", SUBJECT},
    {"detail", SUBJECT},         {"line", KEY_NUMBER},        {"total_ns", KEY_NUMBER},
    {"gpu_ns", KEY_NUMBER},      {"bytes", KEY_NUMBER},       {"peak_bytes", KEY_NUMBER},
    {"allocate_ns", KEY_NUMBER}, {"mean_gpu_ns", KEY_NUMBER}, {"mean_call_ns", KEY_NUMBER},
    {"steps", KEY_NUMBER},       {"function", MINOR},         {"compiler", MINOR},
    {"max_ns", MINOR},           {"never_freed", MINOR},      {"loop", LEAST},
    {"min_ns", LEAST},           {"version", LEAST},          {"domain", LEAST},
    {"first_launch", LEAST},     {"optimizer_ns", MINOR},
};

static int rank_of(const char *name) {
  for (size_t i = 0; i < COUNT_OF(ranks); i++)
    if (!strcmp(name, ranks[i].name)) return ranks[i].rank;
  return USUAL;
}

static bool says_nothing(const json_t *lines, size_t column) {
  for (size_t i = 1; i < json_array_size(lines); i++) {
    const char *text = json_string_value(json_array_get(json_array_get(lines, i), column));
    if (strcmp(text, "-") != 0 && strcmp(text, "0") != 0 && strcmp(text, "0 B") != 0) return false;
  }
  return true;
}

FitColumn *stats_columns(sqlite3_stmt *query, const json_t *lines) {
  size_t count = (size_t)sqlite3_column_count(query), subjects = 0;
  FitColumn *columns = allocate(count, sizeof *columns);
  for (size_t i = 0; i < count; i++) {
    const char *name = sqlite3_column_name(query, (int)i);
    columns[i].fitting = !strcmp(name, "name") || !strcmp(name, "function") ? FIT_NAME : FIT_WRAP;
    columns[i].rank = says_nothing(lines, i) ? BLANK : rank_of(name);
    subjects += columns[i].rank == SUBJECT;
  }
  for (size_t i = 0; i < count; i++)
    if (columns[i].rank == SUBJECT) columns[i].share = SUBJECTS_SHARE / (double)subjects;
  return columns;
}
