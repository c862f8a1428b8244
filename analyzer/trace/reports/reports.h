// The reports of `cuwhy stats`. Each is NAME.sql here, with its title on the first line, and has one line
// in reports.c. Beside the views it may call in_range(process, time_ns), which --range narrows.
#pragma once

#include <stddef.h>

typedef struct {
  const char *name;
  const char *sql;
} Report;

extern const Report reports[];
extern const size_t report_count;

// The title is not terminated: print it with "%.*s".
const char *report_title(const Report *report, int *length);
