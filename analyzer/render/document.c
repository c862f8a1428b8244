#include "analyzer/render/document.h"

#include <stdarg.h>

#include "analyzer/util/fields.h"
#include "analyzer/util/memory.h"

enum { PAGE_COLUMNS = 100, DETAIL_INDENT = 3, TABLE_INDENT = 2 };

static const double TEXT_SHARE = 0.5;  // of the width, for all of a table's text together

static size_t page_width(const Document *document) {
  size_t columns = stream_columns(document->out);
  return columns && columns < PAGE_COLUMNS ? columns : PAGE_COLUMNS;
}

static void begin_block(Document *document, bool is_point) {
  if (document->started && !(is_point && document->in_list)) fputc('\n', document->out);
  document->started = true;
  document->in_list = is_point;
}

// An underscore inside a word is no markup. A mention or an address is broken with an empty comment, or
// sites that host Markdown would link it.
static void print_markdown(FILE *out, const char *text) {
  char *line = text_for_terminal(text);
  for (const char *at = line; *at; at++) {
    bool inside_word = at > line && !strchr(" _(", at[-1]) && at[1] && !strchr(" _).,:", at[1]);
    if (strchr("\\`*[]<>&|~#$", *at) || (*at == '_' && !inside_word)) fputc('\\', out);
    fputc(*at, out);
    if (*at == '@' || starts_with(at, "://")) fputs("<!---->", out);
  }
  free(line);
}

// Only a terminal has a width to wrap at; elsewhere a sentence stays on one line, for grep.
static void print_wrapped(const Document *document, const char *text, size_t indent, size_t hanging) {
  bool wraps = stream_columns(document->out) > 0;
  char *line = text_for_terminal(text), *rest = line;
  size_t column = indent;
  fprintf(document->out, "%*s", (int)indent, "");
  for (bool first = true; rest; first = false) {
    const char *word = strsep(&rest, " ");
    size_t width = text_width(word);
    if (!first && wraps && column + 1 + width > page_width(document)) {
      fprintf(document->out, "\n%*s", (int)hanging, "");
      column = hanging;
    } else if (!first) {
      fputc(' ', document->out);
      column++;
    }
    fputs(word, document->out);
    column += width;
  }
  free(line);
}

typedef struct {
  const char *markdown_prefix;
  size_t indent, hanging;
} Layout;

static void print_line(const Document *document, Style style, Layout layout, const char *format,
                       va_list values) {
  char *text;
  if (vasprintf(&text, format, values) < 0) return;
  FILE *out = document->out;
  if (document->markdown) {
    const char *emphasis = style == STYLE_BOLD ? "**" : "";
    fprintf(out, "%s%s", layout.markdown_prefix, emphasis);
    print_markdown(out, text);
    fprintf(out, "%s\n", emphasis);
  } else {
    if (style != STYLE_PLAIN) fputs(text_style(out, style), out);
    print_wrapped(document, text, layout.indent, layout.hanging);
    fprintf(out, "%s\n", style != STYLE_PLAIN ? text_style(out, STYLE_PLAIN) : "");
  }
  free(text);
}

#define PRINT_LINE(...)                                                 \
  do {                                                                  \
    va_list values;                                                     \
    va_start(values, format);                                           \
    print_line(document, style, (Layout){__VA_ARGS__}, format, values); \
    va_end(values);                                                     \
  } while (0)

void document_paragraph(Document *document, Style style, const char *format, ...) {
  begin_block(document, false);
  PRINT_LINE("", 0, 0);
}

void document_point(Document *document, Style style, const char *format, ...) {
  begin_block(document, true);
  PRINT_LINE("- ", 0, 2);
}

void document_detail(Document *document, Style style, const char *format, ...) {
  PRINT_LINE("- ", DETAIL_INDENT, DETAIL_INDENT);
}

void document_heading(Document *document, const char *title) {
  begin_block(document, false);
  FILE *out = document->out;
  if (document->markdown) {
    fprintf(out, "### %s\n", title);
  } else {
    fprintf(out, "%s%s%s\n", text_style(out, STYLE_BOLD), title, text_style(out, STYLE_PLAIN));
    document->started = false;
  }
}

void document_entry(Document *document, Style style, const char *title, const char *place) {
  begin_block(document, false);
  FILE *out = document->out;
  if (document->markdown) {
    fputs("**", out);
    print_markdown(out, title);
    fputs(*place ? "** at " : "**", out);
    print_markdown(out, place);
    fputs("\n\n", out);
    return;
  }
  char *left = text_for_terminal(title), *right = text_for_terminal(place);
  size_t used = text_width(left) + text_width(right);
  int gap = used + 2 < page_width(document) ? (int)(page_width(document) - used) : 2;
  bool below = *right && stream_columns(out) && used + 2 > stream_columns(out);
  const char *plain = text_style(out, STYLE_PLAIN);
  fprintf(out, "%s%s%s%s%*s%s%s%s\n", text_style(out, style), left, plain, below ? "\n" : "",
          below    ? DETAIL_INDENT
          : *right ? gap
                   : 0,
          "", text_style(out, STYLE_CYAN), right, plain);
  free(left);
  free(right);
}

void document_command(Document *document, const char *command) {
  if (document->markdown) fputc('\n', document->out);
  fputs(document->markdown ? "    " : "  ", document->out);
  text_print(document->out, command);
  fputc('\n', document->out);
}

void document_code(Document *document, const char *lines) {
  if (document->markdown) fputc('\n', document->out);
  for (const char *line = lines; *line; line += *line == '\n') {
    char *text = format_text("%.*s", (int)strcspn(line, "\n"), line);
    fputs("        ", document->out);
    text_print(document->out, text);
    fputc('\n', document->out);
    line += strlen(text);
    free(text);
  }
}

void table_row_add(json_t *rows, const char *const *cells) {
  json_t *row = json_array();
  for (; *cells; cells++) json_array_append_new(row, json_text(*cells));
  json_array_append_new(rows, row);
}

static void print_markdown_table(FILE *out, const char *alignment, json_t *rows) {
  FOR_EACH_ITEM(row, rows) {
    FOR_EACH_ITEM(cell, row) {
      fputs(cell_index ? " | " : "| ", out);
      print_markdown(out, json_string_value(cell));
    }
    fputs(" |\n", out);
    if (row_index) continue;
    for (const char *side = alignment; *side; side++) fputs(*side == 'r' ? "|--:" : "|---", out);
    fputs("|\n", out);
  }
}

static size_t cell_width(const json_t *cell) {
  char *text = text_for_terminal(json_string_value(cell));
  size_t width = text_width(text);
  free(text);
  return width;
}

static void print_text_table(FILE *out, const char *alignment, json_t *rows) {
  size_t *widths = allocate(strlen(alignment), sizeof *widths);
  FOR_EACH_ITEM(row, rows) {
    FOR_EACH_ITEM(cell, row) {
      if (cell_width(cell) > widths[cell_index]) widths[cell_index] = cell_width(cell);
    }
  }
  FOR_EACH_ITEM(row, rows) {
    if (!row_index) fputs(text_style(out, STYLE_DIM), out);
    size_t pending = 0;  // spaces are printed only before text, so that no line ends in them
    FOR_EACH_ITEM(cell, row) {
      size_t padding = widths[cell_index] - cell_width(cell);
      bool right = alignment[cell_index] == 'r';
      pending += 2 + (right ? padding : 0);
      if (json_string_length(cell)) {
        fprintf(out, "%*s", (int)pending, "");
        text_print(out, json_string_value(cell));
        pending = 0;
      }
      pending += right ? 0 : padding;
    }
    fprintf(out, "%s\n", row_index ? "" : text_style(out, STYLE_PLAIN));
  }
  free(widths);
}

// Only a terminal has a width to fit. Markdown stays whole there too, to be copied.
void document_ranked_table(Document *document, const char *alignment, FitColumn *columns, json_t *rows) {
  size_t width = document->markdown ? 0 : stream_columns(document->out);
  Fitted fitted = width > TABLE_INDENT ? fit_table(rows, columns, width - TABLE_INDENT) : (Fitted){0};
  char *shown = allocate(strlen(alignment) + 1, 1);
  for (size_t i = 0; alignment[i]; i++)
    if (!columns[i].hidden) shown[strlen(shown)] = alignment[i];
  begin_block(document, false);
  (document->markdown ? print_markdown_table : print_text_table)(document->out, shown, rows);
  if (*fitted.note.text) document_detail(document, STYLE_DIM, "%s", fitted.note.text);
  free(shown);
  json_decref(rows);
}

void document_table(Document *document, const char *alignment, json_t *rows) {
  size_t count = strlen(alignment), texts = 0;
  for (size_t i = 0; i < count; i++) texts += alignment[i] == 'l';
  FitColumn *columns = allocate(count, sizeof *columns);
  // Where not all fit, the text and the first column stay.
  for (size_t i = 0; i < count; i++)
    columns[i] = alignment[i] == 'l' ? (FitColumn){.fitting = FIT_WRAP, .share = TEXT_SHARE / (double)texts}
                                     : (FitColumn){.rank = i > 0};
  document_ranked_table(document, alignment, columns, rows);
  free(columns);
}
