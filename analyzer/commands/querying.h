// What `sql` and `stats` share.
#pragma once

#include "analyzer/commands/command.h"
#include "analyzer/render/table.h"
#include "analyzer/trace/merged.h"

#define FORMAT_OPTION \
  { "format", 'f', "FORMAT", "table (the default), csv or json" }

bool querying_printer(const Arguments *arguments, TablePrinter *printer, Error *error);
// As merged_load, with a warning for each file that is left out.
bool querying_load(Merged *merged, Error *error);
// The database cannot be changed from then on.
bool querying_print(Merged *merged, const char *sql, TablePrinter *printer, Error *error);
