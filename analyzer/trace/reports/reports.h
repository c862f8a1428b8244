// The reports of `cuwhy stats`. Each is NAME.sql here, with its title on the first line, and has one line
// in reports.c. Beside the views it may call in_range(process, time_ns), which --range narrows,
// short_name(kernel) and row_limit().
#pragma once

#include <sqlite3.h>
#include <stddef.h>

typedef struct {
  const char *name;
  const char *sql;
} Report;

extern const Report reports[];
extern const size_t report_count;

// The title is not terminated: print it with "%.*s".
const char *report_title(const Report *report, int *length);
// The query for a table in a terminal, which no program reads. Those that differ are in terminal/.
const char *report_for_terminal(const Report *report);
void reports_add_functions(sqlite3 *db, const size_t *limit);  // which must outlive the queries
