// Makes text and tables fit a terminal's width.
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

#include "analyzer/util/words.h"

// What becomes of a cell that is wider than its column.
typedef enum {
  FIT_WHOLE,  // nothing: a number is shown whole, or its column is left out
  FIT_WRAP,   // it goes on in the next line. A word that is still too wide loses its middle
  FIT_NAME,   // a function's name loses its namespaces and parameters, and then its end
} Fitting;

typedef struct {
  Fitting fitting;
  int rank;      // columns get room in rising order of this, and then from left to right
  double share;  // of the width, below which text is no longer readable
  bool hidden;   // set by fit_table
} FitColumn;

typedef struct {
  size_t heading_lines;
  Words note;  // a sentence that names the hidden columns; empty for none
} Fitted;

// `rows` holds arrays of strings, the headings first. Afterwards each array is one line, without the hidden
// columns, and with two spaces between its cells it fits the width.
Fitted fit_table(json_t *rows, FitColumn *columns, size_t width);

// Prints the rest of a line on which `column` columns are used, and ends it. On a terminal it wraps, and
// further lines begin at that column too.
void fit_print(FILE *out, size_t column, const char *text);

// Shortens a word and keeps its end, which tells files, lines and processes apart. The caller frees it.
char *without_middle(const char *word, size_t width);
