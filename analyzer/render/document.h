// Writes a short document for a terminal or as Markdown. Whatever text it is given stays text in both.
#pragma once

#include <jansson.h>

#include "analyzer/render/fit.h"
#include "analyzer/util/text.h"

typedef struct {
  FILE *out;
  bool markdown;
  bool started;  // whether a blank line must come before the next block
  bool in_list;
} Document;

#define PRINTF_LIKE(position) __attribute__((format(printf, position, position + 1)))

void document_heading(Document *document, const char *title);
void document_paragraph(Document *document, Style style, const char *format, ...) PRINTF_LIKE(3);
// One of several short statements in a row.
void document_point(Document *document, Style style, const char *format, ...) PRINTF_LIKE(3);

// An entry with a title, a place at its right, and lines of detail below it.
void document_entry(Document *document, Style style, const char *title, const char *place);
void document_detail(Document *document, Style style, const char *format, ...) PRINTF_LIKE(3);

void document_code(Document *document, const char *lines);       // under a detail
void document_command(Document *document, const char *command);  // never wrapped, so that it can be copied

// `alignment` has an l or r for each column. `rows` holds arrays of strings, the headings first; it is freed.
void document_table(Document *document, const char *alignment, json_t *rows);
// The same, where `columns` says what gives way in a narrow terminal.
void document_ranked_table(Document *document, const char *alignment, FitColumn *columns, json_t *rows);
#define TABLE_ROW(rows, ...) table_row_add(rows, (const char *[]){__VA_ARGS__, NULL})
void table_row_add(json_t *rows, const char *const *cells);
