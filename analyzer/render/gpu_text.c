#include "analyzer/render/gpu_text.h"

#include "analyzer/job/words.h"
#include "analyzer/util/fields.h"

enum { MOST_ROWS = 6 };
static const double LEAST_SHARE = 0.02, NEARLY_ALL = 0.9;
static const double NEARLY_FULL = 0.8;  // JAX takes three quarters at its start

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

void write_gpu_time(Document *document, const json_t *report) {
  const json_t *whole = field(report, "gpu_time");
  // Without operators, the table of kernels says the same.
  if (!field_true(whole, "has_operators")) return;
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

static void write_holders(Document *document, json_t *holders, const char *blocks, const char *title) {
  json_t *rows = json_array();
  TABLE_ROW(rows, "held", blocks, title);
  FOR_EACH_ITEM(holder, holders) {
    if (holder_index == MOST_ROWS) break;
    TABLE_ROW(rows, human_bytes(field_number(holder, "bytes")).text,
              human_count(field_int(holder, "blocks")).text, place_words(field(holder, "location")).text);
  }
  document_table(document, "rrl", rows);
}

static bool has_pool(const json_t *memory) {
  FOR_EACH_ITEM(holder, field(memory, "holders")) {
    if (field_true(holder, "pool")) return true;
  }
  return false;
}

json_t *memory_holders(const json_t *memory) {
  return field(memory, field(memory, "tensors") ? "tensors" : "holders");
}

json_t *memory_remarks(const json_t *memory) {
  json_t *remarks = json_array();
  double live = field_number(memory, "live_bytes"), pool = field_number(memory, "pool_bytes");
  if (pool > 0)
    json_array_append_new(
        remarks,
        json_formatted("Live tensors took up to %s of PyTorch's pool, and the other %s was only cached.",
                       human_bytes(live).text, human_bytes(pool > live ? pool - live : 0).text));
  if (!field(memory, "tensors") && has_pool(memory))
    json_array_append_new(
        remarks,
        json_string(
            pool > 0
                ? "The lines are those that grew the pool. `cuwhy run --tensors` gives those that hold the "
                  "tensors."
                : "A framework keeps its arrays in a pool. Its lines are those that grew the pool, and "
                  "part of that may be cached."));
  if (field_number(memory, "elsewhere_bytes") > LEAST_SHARE * field_number(memory, "device_bytes"))
    json_array_append_new(
        remarks, json_formatted("Another %s was taken by other processes, or by this one's context and code.",
                                human_bytes(field_number(memory, "elsewhere_bytes")).text));
  return remarks;
}

static void write_peak(Document *document, const json_t *memory) {
  const json_t *largest = json_array_get(memory_holders(memory), 0);
  Words live =
      field_number(memory, "pool_bytes") > 0
          ? words(", with up to %s in live tensors", human_bytes(field_number(memory, "live_bytes")).text)
          : words("%s", "");
  document_paragraph(
      document, STYLE_PLAIN, "GPU memory peaked at %s of %s%s. %s %s%s.",
      human_bytes(field_number(memory, "peak_bytes")).text,
      human_bytes(field_number(memory, "device_bytes")).text, live.text,
      field_true(largest, "pool") ? "A framework's pool grew most, by" : "The largest holder has",
      human_bytes(field_number(largest, "bytes")).text, at_words(field(largest, "location")).text);
}

void write_memory(Document *document, const json_t *report, bool all) {
  const json_t *memory = field(report, "memory");
  if (!memory) return;
  double peak = field_number(memory, "peak_bytes"), whole = field_number(memory, "device_bytes");
  if (!all && (peak <= NEARLY_FULL * whole || !whole)) {
    if (whole && peak >= LEAST_SHARE * whole) write_peak(document, memory);
    return;
  }
  document_heading(document, words("GPU memory at its peak: %s of %s",
                                   human_bytes(field_number(memory, "peak_bytes")).text,
                                   human_bytes(field_number(memory, "device_bytes")).text)
                                 .text);
  bool are_tensors = field(memory, "tensors");
  write_holders(document, memory_holders(memory), are_tensors ? "tensors" : "blocks",
                are_tensors ? "made at" : "obtained at");
  json_t *remarks = memory_remarks(memory);
  FOR_EACH_ITEM(remark, remarks) document_paragraph(document, STYLE_PLAIN, "%s", json_string_value(remark));
  json_decref(remarks);
}
