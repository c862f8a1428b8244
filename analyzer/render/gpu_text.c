#include "analyzer/render/gpu_text.h"

#include "analyzer/job/words.h"
#include "analyzer/util/fields.h"

enum { MOST_ROWS = 6 };
static const double LEAST_SHARE = 0.02, NEARLY_ALL = 0.9;

static Words time_words(const json_t *row, const char *key) {
  return words("%s", field_number(row, key) > 0 ? human_seconds(field_number(row, key)).text : "");
}

static Words title_of(const json_t *row) {
  if (field(row, "name")) return words("%s", field_text(row, "name"));
  return field(row, "library_location") ? library_words(field(row, "library_location"))
                                        : place_words(field(row, "location"));
}

static void write_rows(Document *document, const json_t *whole, const char *key, const char *title) {
  bool trains = field_number(whole, "backward_s") > 0;
  json_t *rows = json_array();
  if (trains)
    TABLE_ROW(rows, "share", "forward", "backward", "optimizer", title);
  else
    TABLE_ROW(rows, "share", "time", title);
  FOR_EACH_ITEM(row, field(whole, key)) {
    if (row_index == MOST_ROWS || field_number(row, "seconds") < LEAST_SHARE * field_number(whole, "seconds"))
      break;
    Words share = percent_words(field_number(row, "seconds"), field_number(whole, "seconds"));
    if (trains)
      TABLE_ROW(rows, share.text, time_words(row, "forward_s").text, time_words(row, "backward_s").text,
                time_words(row, "optimizer_s").text, title_of(row).text);
    else
      TABLE_ROW(rows, share.text, time_words(row, "seconds").text, title_of(row).text);
  }
  if (json_array_size(rows) > 1)
    document_table(document, trains ? "rrrrl" : "rrl", rows);
  else
    json_decref(rows);
}

// Without operators, the table of kernels says the same.
static bool has_operators(const json_t *report) {
  FOR_EACH_ITEM(work, field(report, "top_gpu_work")) {
    if (field(work, "operator")) return true;
  }
  return field_number(field(report, "gpu_time"), "backward_s") > 0;
}

void write_gpu_time(Document *document, const json_t *report) {
  const json_t *whole = field(report, "gpu_time");
  if (!whole || !has_operators(report)) return;
  document_heading(document, words("The GPU's %s%s", human_seconds(field_number(whole, "seconds")).text,
                                   field_true(whole, "each_step") ? " in a step" : "")
                                 .text);
  write_rows(document, whole, "operators", "operator");
  if (field_count(whole, "lines") > 1) write_rows(document, whole, "lines", "line");
  double backward = field_number(whole, "backward_s"), tied = field_number(whole, "tied_backward_s");
  if (tied < NEARLY_ALL * backward)
    document_paragraph(
        document, STYLE_PLAIN,
        "%s of the backward time could not be tied to a forward line, and stands under its own name.",
        percent_words(backward - tied, backward).text);
}

void write_memory(Document *document, const json_t *report) {
  const json_t *memory = field(report, "memory");
  if (!memory) return;
  json_t *rows = json_array();
  bool in_pool = false;
  TABLE_ROW(rows, "held", "blocks", "obtained at");
  FOR_EACH_ITEM(holder, field(memory, "holders")) {
    if (holder_index == MOST_ROWS) break;
    in_pool |= field_true(holder, "pool");
    TABLE_ROW(rows, human_bytes(field_number(holder, "bytes")).text,
              human_count(field_int(holder, "blocks")).text, place_words(field(holder, "location")).text);
  }
  document_heading(document, words("GPU memory at its peak: %s of %s",
                                   human_bytes(field_number(memory, "peak_bytes")).text,
                                   human_bytes(field_number(memory, "device_bytes")).text)
                                 .text);
  document_table(document, "rrl", rows);
  if (in_pool)
    document_paragraph(document, STYLE_PLAIN,
                       "A framework keeps its arrays in a pool. Its lines are those that grew the pool, and "
                       "part of that may be cached.");
}
