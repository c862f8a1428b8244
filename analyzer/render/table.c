#include "analyzer/render/table.h"

#include <jansson.h>
#include <math.h>
#include <string.h>

#include "analyzer/render/stats_columns.h"
#include "analyzer/trace/watch.h"
#include "analyzer/util/fields.h"
#include "analyzer/util/memory.h"
#include "analyzer/util/text.h"

const char *const table_format_names[] = {"table", "csv", "json", NULL};

// Widths are chosen from the first rows, so that a long result need not be held in memory.
enum { MEASURED_ROWS = 2000, MAX_PADDED_WIDTH = 120, MAX_WIDTH_FOR_PEOPLE = 72 };

#define MORE_ROWS "... and more\n"

typedef struct {
  sqlite3_stmt *statement;
  int columns;
  size_t limit;
  int64_t most_steps;
  size_t count;
  int status;
} Rows;

// Progress would overwrite rows, so it shows only until the first. A report has done its work by then.
static int first_step(sqlite3_stmt *statement, int64_t most_steps) {
  watch_begin(sqlite3_db_handle(statement), most_steps ? &most_steps : NULL);
  int status = sqlite3_step(statement);
  watch_end(sqlite3_db_handle(statement));
  return status;
}

static bool next_row(Rows *rows) {
  if (rows->status != SQLITE_ROW) return false;
  rows->status = rows->count ? sqlite3_step(rows->statement) : first_step(rows->statement, rows->most_steps);
  if (rows->status != SQLITE_ROW || (rows->limit && rows->count == rows->limit)) return false;
  rows->count++;
  return true;
}

static bool failed(const Rows *rows) { return rows->status != SQLITE_ROW && rows->status != SQLITE_DONE; }

static bool is_number(sqlite3_stmt *row, int column) {
  return sqlite3_column_type(row, column) == SQLITE_INTEGER ||
         sqlite3_column_type(row, column) == SQLITE_FLOAT;
}

// A blob is shown in hexadecimal.
static char *cell_text(sqlite3_stmt *row, int column) {
  bool is_blob = sqlite3_column_type(row, column) == SQLITE_BLOB;
  const unsigned char *bytes = is_blob ? sqlite3_column_blob(row, column) : sqlite3_column_text(row, column);
  size_t length = bytes ? (size_t)sqlite3_column_bytes(row, column) : 0;
  if (!is_blob) return text_valid_utf8_bytes((const char *)bytes, length);
  char *text = allocate(length + 1, 2);
  for (size_t i = 0; i < length; i++) snprintf(text + 2 * i, 3, "%02x", bytes[i]);
  return text;
}

static json_t *owned_string(char *owned) {
  json_t *value = json_string(owned);
  free(owned);
  return value;
}

static json_t *json_cell(sqlite3_stmt *row, int column) {
  int type = sqlite3_column_type(row, column);
  if (type == SQLITE_INTEGER) return json_integer(sqlite3_column_int64(row, column));
  if (type == SQLITE_TEXT || type == SQLITE_BLOB) return owned_string(cell_text(row, column));
  double real = sqlite3_column_double(row, column);
  return type == SQLITE_FLOAT && isfinite(real) ? json_real(real) : json_null();
}

// A repeated name gets a number, as SQLite gives it one in a view, so that no value is lost.
static void add_member(json_t *object, const char *name, json_t *value) {
  char *valid = text_valid_utf8(name);
  char *key = format_text("%s", valid);
  for (int repeat = 1; json_object_get(object, key); repeat++) {
    free(key);
    key = format_text("%s:%d", valid, repeat);
  }
  json_object_set_new(object, key, value);
  free(key);
  free(valid);
}

static void print_json(TablePrinter *printer, Rows *rows) {
  while (next_row(rows)) {
    json_t *object = json_object();
    if (printer->report) add_member(object, "report", json_string(printer->report));
    for (int i = 0; i < rows->columns; i++)
      add_member(object, sqlite3_column_name(rows->statement, i), json_cell(rows->statement, i));
    fputs(printer->printed_rows || rows->count > 1 ? ",\n " : "[", printer->out);
    json_dumpf(object, printer->out, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    json_decref(object);
  }
}

// A spreadsheet runs a cell that begins like a formula, unless an apostrophe comes first.
static void print_csv_text(FILE *out, const char *text) {
  char *safe = text_for_terminal_lines(text);
  char first = safe[strspn(safe, " \n")];
  bool quoted = !*safe || strpbrk(safe, ",;\"\n\t");
  if (quoted) fputc('"', out);
  if (first && strchr("=+-@\t", first)) fputc('\'', out);
  for (const char *at = safe; *at; at++) {
    if (*at == '"') fputc('"', out);
    fputc(*at, out);
  }
  if (quoted) fputc('"', out);
  free(safe);
}

static void print_csv_row(const TablePrinter *printer, const Rows *rows) {
  if (printer->report) fprintf(printer->out, "%s,", printer->report);
  for (int i = 0; i < rows->columns; i++) {
    bool plain = is_number(rows->statement, i);
    bool absent = sqlite3_column_type(rows->statement, i) == SQLITE_NULL;
    char *text = cell_text(rows->statement, i);
    // Readers take an empty line for no row.
    if (plain || (absent && rows->columns > 1))
      fputs(text, printer->out);
    else
      print_csv_text(printer->out, text);
    free(text);
    fputc(i + 1 < rows->columns ? ',' : '\n', printer->out);
  }
}

static void print_csv(const TablePrinter *printer, Rows *rows) {
  bool more = next_row(rows);
  if (failed(rows)) return;
  if (printer->report) fputs("report,", printer->out);
  for (int i = 0; i < rows->columns; i++) {
    print_csv_text(printer->out, sqlite3_column_name(rows->statement, i));
    fputc(i + 1 < rows->columns ? ',' : '\n', printer->out);
  }
  for (; more; more = next_row(rows)) print_csv_row(printer, rows);
}

typedef struct {
  size_t width;
  bool right_aligned;
} Column;

static char *number_for_people(sqlite3_stmt *row, int column) {
  const char *name = sqlite3_column_name(row, column);
  double value = sqlite3_column_double(row, column);
  if (ends_with(name, "_ns")) return format_text("%s", human_seconds(value * 1e-9).text);
  if (ends_with(name, "bytes")) return format_text("%s", human_bytes(value).text);
  if (sqlite3_column_type(row, column) == SQLITE_FLOAT || ends_with(name, "_id") || !strcmp(name, "line"))
    return cell_text(row, column);
  return format_text("%s", human_count(sqlite3_column_int64(row, column)).text);
}

// A table for people is fitted to a terminal's width. 0 for any other.
static size_t fitted_width(const TablePrinter *printer) {
  return printer->for_people ? stream_columns(printer->out) : 0;
}

static char *table_cell(const TablePrinter *printer, sqlite3_stmt *row, int column) {
  if (sqlite3_column_type(row, column) == SQLITE_NULL) return format_text(printer->for_people ? "-" : "NULL");
  if (printer->for_people && is_number(row, column)) return number_for_people(row, column);
  char *text = cell_text(row, column);
  bool is_file = printer->for_people && !strcmp(sqlite3_column_name(row, column), "file");
  char *safe = text_for_terminal(is_file ? path_name(text) : text);
  free(text);
  if (!printer->for_people || column + 1 == sqlite3_column_count(row) || fitted_width(printer)) return safe;
  char *shortened = text_shorten(safe, MAX_WIDTH_FOR_PEOPLE);
  free(safe);
  return shortened;
}

static void add_heading(const TablePrinter *printer, const Rows *rows, json_t *lines) {
  json_t *line = json_array();
  for (int i = 0; i < rows->columns; i++) {
    char *name = text_for_terminal(sqlite3_column_name(rows->statement, i));
    if (printer->for_people && ends_with(name, "_ns")) name[strlen(name) - strlen("_ns")] = '\0';
    json_array_append_new(line, owned_string(name));
  }
  json_array_append_new(lines, line);
}

static void add_row(const TablePrinter *printer, const Rows *rows, Column *columns, json_t *lines) {
  json_t *line = json_array();
  for (int i = 0; i < rows->columns; i++) {
    columns[i].right_aligned |= is_number(rows->statement, i);
    json_array_append_new(line, owned_string(table_cell(printer, rows->statement, i)));
  }
  json_array_append_new(lines, line);
}

static void measure(json_t *lines, Column *columns, size_t most) {
  FOR_EACH_ITEM(line, lines) {
    FOR_EACH_ITEM(cell, line) {
      size_t width = text_width(json_string_value(cell));
      if (width > most) width = most;
      if (width > columns[cell_index].width) columns[cell_index].width = width;
    }
  }
}

static void print_lines(FILE *out, json_t *lines, const Column *columns, size_t heading_lines) {
  FOR_EACH_ITEM(line, lines) {
    if (line_index < heading_lines) fputs(text_style(out, STYLE_BOLD), out);
    FOR_EACH_ITEM(cell, line) {
      const Column *column = &columns[cell_index];
      bool last = cell_index + 1 == json_array_size(line);
      size_t width = text_width(json_string_value(cell));
      int padding = width < column->width ? (int)(column->width - width) : 0;
      fprintf(out, "%*s%s%*s%s", column->right_aligned ? padding : 0, "", json_string_value(cell),
              column->right_aligned || last ? 0 : padding, "", last ? "" : "  ");
    }
    fprintf(out, "%s\n", line_index < heading_lines ? text_style(out, STYLE_PLAIN) : "");
  }
}

static void print_fitted(const TablePrinter *printer, const Rows *rows, Column *columns, json_t *lines) {
  FitColumn *fittings = stats_columns(rows->statement, lines);
  for (int i = 0; i < rows->columns; i++)
    if (columns[i].right_aligned) fittings[i].fitting = FIT_WHOLE;
  Fitted fitted = fit_table(lines, fittings, fitted_width(printer));
  for (int i = 0, shown = 0; i < rows->columns; i++)
    if (!fittings[i].hidden) columns[shown++] = columns[i];
  measure(lines, columns, SIZE_MAX);
  print_lines(printer->out, lines, columns, fitted.heading_lines);
  if (rows->status == SQLITE_ROW) fputs(MORE_ROWS, printer->out);
  if (*fitted.note.text) {
    fputs(text_style(printer->out, STYLE_DIM), printer->out);
    fit_print(printer->out, 0, fitted.note.text);
    fputs(text_style(printer->out, STYLE_PLAIN), printer->out);
  }
  free(fittings);
}

// `more` says that the statement stands on a row which is not yet among the lines.
static void print_whole(const TablePrinter *printer, Rows *rows, Column *columns, json_t *lines, bool more) {
  measure(lines, columns, MAX_PADDED_WIDTH);
  print_lines(printer->out, lines, columns, 1);
  for (; more; more = next_row(rows)) {
    json_array_clear(lines);
    add_row(printer, rows, columns, lines);
    print_lines(printer->out, lines, columns, 0);
  }
  if (rows->status == SQLITE_ROW) fputs(MORE_ROWS, printer->out);
}

static void print_aligned(const TablePrinter *printer, Rows *rows) {
  Column *columns = allocate((size_t)rows->columns, sizeof *columns);
  json_t *lines = json_array();
  add_heading(printer, rows, lines);
  bool fits = fitted_width(printer) > 0, more = next_row(rows);
  for (; more && (fits || rows->count <= MEASURED_ROWS); more = next_row(rows))
    add_row(printer, rows, columns, lines);
  if (printer->for_people && rows->status == SQLITE_DONE && !rows->count)
    fputs("none\n", printer->out);
  else if (!failed(rows) && fits)
    print_fitted(printer, rows, columns, lines);
  else if (!failed(rows))
    print_whole(printer, rows, columns, lines, more);
  json_decref(lines);
  free(columns);
}

bool table_print(TablePrinter *printer, sqlite3_stmt *statement, Error *error) {
  Rows rows = {statement, sqlite3_column_count(statement), printer->limit, printer->most_steps, 0,
               SQLITE_ROW};
  if (!rows.columns) return true;
  if (printer->format == FORMAT_JSON)
    print_json(printer, &rows);
  else if (printer->format == FORMAT_CSV)
    print_csv(printer, &rows);
  else
    print_aligned(printer, &rows);
  printer->printed_rows += rows.count;
  return !failed(&rows) || fail(error, "the query failed: %s", watch_failure(sqlite3_db_handle(statement)));
}

void table_finish(TablePrinter *printer) {
  if (printer->format == FORMAT_JSON) fputs(printer->printed_rows ? "]\n" : "[]\n", printer->out);
}
