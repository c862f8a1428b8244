#include "analyzer/render/fit.h"

#include <ctype.h>
#include <math.h>

#include "analyzer/software/cxx_name.h"
#include "analyzer/util/fields.h"
#include "analyzer/util/memory.h"
#include "analyzer/util/text.h"

enum { GAP = 2, DOTS = sizeof "..." - 1, LEAST_TEXT_WIDTH = 16, MAX_CHARACTER_BYTES = 4 };

typedef struct {
  size_t index;
  int rank;
  size_t natural;  // of its widest cell, or of the longest word in its heading
  size_t width;
} Room;

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

static size_t larger(size_t a, size_t b) { return a > b ? a : b; }

static const char *cell_at(const json_t *row, size_t column) {
  return json_string_value(json_array_get(row, column));
}

static json_t *owned_string(char *text) {
  json_t *string = json_string(text);
  free(text);
  return string;
}

char *without_middle(const char *word, size_t width) {
  if (text_width(word) <= width) return format_text("%s", word);
  if (width <= DOTS) return format_text("%.*s", (int)width, "...");
  size_t tail_width = (width - DOTS) / 2, length = strlen(word);
  const char *tail = word + length - smaller(length, tail_width * MAX_CHARACTER_BYTES);
  while ((*tail & 0xc0) == 0x80 || text_width(tail) > tail_width) tail++;
  char *head = text_shorten(word, width - text_width(tail)), *result = format_text("%s%s", head, tail);
  free(head);
  return result;
}

static json_t *wrapped_lines(const char *text, size_t width) {
  if (text_width(text) <= width) return json_pack("[s]", text);
  json_t *lines = json_array();
  char *copy = format_text("%s", text), *rest = NULL;
  for (char *next = strtok_r(copy, " \n", &rest); next; next = strtok_r(NULL, " \n", &rest)) {
    char *word = without_middle(next, width);
    size_t last = json_array_size(lines) - 1;
    const char *line = cell_at(lines, last);
    if (line && text_width(line) + 1 + text_width(word) <= width)
      json_array_set_new(lines, last, owned_string(format_text("%s %s", line, word)));
    else
      json_array_append_new(lines, json_string(word));
    free(word);
  }
  free(copy);
  return lines;
}

void fit_print(FILE *out, size_t column, const char *text) {
  size_t width = stream_columns(out);
  if (!width) {
    fprintf(out, "%s\n", text);
    return;
  }
  if (column + LEAST_TEXT_WIDTH > width && column) {
    fputc('\n', out);
    column = 0;
  }
  json_t *lines = wrapped_lines(text, width - column);
  FOR_EACH_ITEM(line, lines)
  fprintf(out, "%*s%s\n", line_index ? (int)column : 0, "", json_string_value(line));
  json_decref(lines);
}

static void simplify_name(json_t *cell, size_t width) {
  if (text_width(json_string_value(cell)) <= width) return;
  char *name = format_text("%s", json_string_value(cell));
  cxx_shorten(name);
  if (*name) json_string_set(cell, name);
  free(name);
}

// Names that begin alike for most of a column are one family.
static char *family_of(const char *name, size_t width) { return text_shorten(name, width * 2 / 3 + DOTS); }

// Maps each family to the start that all its names have in common.
static void note_common_start(json_t *starts, const char *name, size_t width) {
  char *key = family_of(name, width);
  const char *known = json_string_value(json_object_get(starts, key));
  size_t length = known ? 0 : strlen(name);
  while (known && known[length] && known[length] == name[length]) length++;
  json_object_set_new(starts, key, json_stringn_nocheck(name, length));
  free(key);
}

// Instances of one template would all be cut to the same text, so they skip to the word where they differ.
static void shorten_name(json_t *cell, const json_t *starts, size_t width) {
  const char *name = json_string_value(cell);
  if (text_width(name) <= width) return;
  char *result = text_shorten(name, width), *family = family_of(name, width);
  size_t shared = json_string_length(json_object_get(starts, family)), head_width = width / 3 + DOTS;
  if (name[shared] && width >= LEAST_TEXT_WIDTH) {
    size_t from = shared;
    while (shared - from < width / 4 && from && isalnum((unsigned char)name[from - 1])) from--;
    while ((name[from] & 0xc0) == 0x80) from--;
    char *head = text_shorten(name, head_width), *tail = text_shorten(name + from, width - head_width);
    free(result);
    result = format_text("%s%s", head, tail);
    free(head);
    free(tail);
  }
  json_string_set(cell, result);
  free(family);
  free(result);
}

static void shorten_names(json_t *rows, size_t column, size_t width) {
  json_t *starts = json_object();
  for (size_t i = 1; i < json_array_size(rows); i++) {
    json_t *cell = json_array_get(json_array_get(rows, i), column);
    simplify_name(cell, width);
    note_common_start(starts, json_string_value(cell), width);
  }
  for (size_t i = 1; i < json_array_size(rows); i++)
    shorten_name(json_array_get(json_array_get(rows, i), column), starts, width);
  json_decref(starts);
}

// Returns the width of the table as it is.
static size_t measure(json_t *rows, Room *rooms, size_t count) {
  size_t total = 0;
  for (size_t i = 0; i < count; i++) {
    const char *heading = cell_at(json_array_get(rows, 0), i);
    for (const char *word = heading; *word; word += strspn(word, "_")) {
      rooms[i].natural = larger(rooms[i].natural, strcspn(word, "_"));
      word += strcspn(word, "_");
    }
    for (size_t row = 1; row < json_array_size(rows); row++)
      rooms[i].natural = larger(rooms[i].natural, text_width(cell_at(json_array_get(rows, row), i)));
    total += larger(rooms[i].natural, text_width(heading)) + (i ? GAP : 0);
  }
  return total;
}

static int by_rank(const void *a, const void *b) {
  const Room *left = a, *right = b;
  return left->rank != right->rank ? COMPARE(left->rank, right->rank) : COMPARE(left->index, right->index);
}

static int by_index(const void *a, const void *b) {
  return COMPARE(((const Room *)a)->index, ((const Room *)b)->index);
}

// Each column gets the least that is of use, or is hidden. Text shares what is left.
static void divide(Room *rooms, FitColumn *columns, size_t count, size_t width) {
  qsort(rooms, count, sizeof *rooms, by_rank);
  size_t left = width + GAP;
  for (Room *room = rooms; room < rooms + count; room++) {
    FitColumn *column = &columns[room->index];
    size_t readable = smaller(width, larger(LEAST_TEXT_WIDTH, (size_t)lround(column->share * (double)width)));
    room->width = column->fitting == FIT_WHOLE ? room->natural : smaller(room->natural, readable);
    column->hidden = room->width + GAP > left;
    if (!column->hidden) left -= room->width + GAP;
  }
  for (size_t before = 0; left != before;) {
    before = left;
    for (Room *room = rooms; left && room < rooms + count; room++) {
      if (columns[room->index].hidden || room->width == room->natural) continue;
      room->width++;
      left--;
    }
  }
  qsort(rooms, count, sizeof *rooms, by_index);
}

// Appends the lines that one row takes. Headings end on the same line, and other cells begin on it.
static void add_lines(json_t *lines, const json_t *row, const Room *rooms, const FitColumn *columns) {
  json_t *cells = json_array();
  size_t height = 1;
  for (size_t i = 0; i < json_array_size(row); i++) {
    if (columns[i].hidden) continue;
    json_t *pieces = wrapped_lines(cell_at(row, i), rooms[i].width);
    height = larger(height, json_array_size(pieces));
    json_array_append_new(cells, pieces);
  }
  bool is_heading = !json_array_size(lines);
  for (size_t at = 0; at < height; at++) {
    json_t *line = json_array();
    FOR_EACH_ITEM(pieces, cells) {
      size_t first = is_heading ? height - json_array_size(pieces) : 0;
      const char *piece = at >= first ? cell_at(pieces, at - first) : NULL;
      json_array_append_new(line, json_string(piece ? piece : ""));
    }
    json_array_append_new(lines, line);
  }
  json_decref(cells);
}

static Words hidden_words(json_t *headings, const FitColumn *columns) {
  Words list = words("%s", "");
  FOR_EACH_ITEM(heading, headings) {
    if (columns[heading_index].hidden)
      list = words("%s%s%s", list.text, *list.text ? ", " : "", json_string_value(heading));
  }
  return *list.text ? words("Shown in a wider terminal or a pipe: %s.", list.text) : list;
}

static void part_words(json_t *heading) {
  char *text = format_text("%s", json_string_value(heading));
  for (char *at = text; (at = strchr(at, '_'));) *at = ' ';
  json_string_set(heading, text);
  free(text);
}

static Fitted narrow(json_t *rows, Room *rooms, FitColumn *columns, size_t width) {
  json_t *headings = json_array_get(rows, 0), *lines = json_array();
  divide(rooms, columns, json_array_size(headings), width);
  Fitted fitted = {.note = hidden_words(headings, columns)};
  FOR_EACH_ITEM(heading, headings) {
    part_words(heading);
    if (columns[heading_index].fitting == FIT_NAME)
      shorten_names(rows, heading_index, rooms[heading_index].width);
  }
  FOR_EACH_ITEM(row, rows) {
    add_lines(lines, row, rooms, columns);
    if (!row_index) fitted.heading_lines = json_array_size(lines);
  }
  json_array_clear(rows);
  json_array_extend(rows, lines);
  json_decref(lines);
  return fitted;
}

Fitted fit_table(json_t *rows, FitColumn *columns, size_t width) {
  // What is spelled out for the terminal takes room too.
  FOR_EACH_ITEM(row, rows) {
    FOR_EACH_ITEM(cell, row)
    json_array_set_new(row, cell_index, owned_string(text_for_terminal(json_string_value(cell))));
  }
  size_t count = json_array_size(json_array_get(rows, 0));
  Room *rooms = allocate(count, sizeof *rooms);
  for (size_t i = 0; i < count; i++) rooms[i] = (Room){.index = i, .rank = columns[i].rank};
  Fitted fitted = {.heading_lines = 1};
  if (measure(rows, rooms, count) > width) fitted = narrow(rows, rooms, columns, width);
  free(rooms);
  return fitted;
}
