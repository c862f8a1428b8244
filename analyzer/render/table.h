// Prints the rows of a query, in forms that are safe whatever bytes the rows hold.
#pragma once

#include <sqlite3.h>
#include <stdint.h>
#include <stdio.h>

#include "analyzer/util/error.h"

typedef enum { FORMAT_TABLE, FORMAT_CSV, FORMAT_JSON } TableFormat;

extern const char *const table_format_names[];  // ends with NULL

typedef struct {
  FILE *out;
  TableFormat format;
  bool for_people;      // in a table, give units to columns named *_ns and *bytes, and fit a terminal
  size_t limit;         // rows of each query; 0 for all
  const char *report;   // in CSV and JSON, the value of a first column `report`; NULL for no such column
  int64_t most_steps;   // of SQLite's, before a query's first row; 0 for no limit
  size_t printed_rows;  // by all queries so far
} TablePrinter;

bool table_print(TablePrinter *printer, sqlite3_stmt *rows, Error *error);
// In JSON, the rows of all queries form one array, which this ends.
void table_finish(TablePrinter *printer);
