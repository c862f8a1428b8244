#include "analyzer/analysis/coverage.h"

#include "analyzer/model/rows.h"
#include "analyzer/util/fields.h"

static const char DAMAGED[] = "damaged";

static void add_loss(json_t *losses, const char *kind, int64_t count, const char *detail) {
  json_array_append_new(losses, json_pack("{s:o,s:I,s:o}", "kind", json_text(kind), "count",
                                          (json_int_t)count, "detail", json_text(detail)));
}

static void take_loss(void *context, Row row) {
  add_loss(context, row_text(row, 0), (int64_t)earlier(later(0, row_int(row, 1)), INT64_C(1) << 48),
           row_text(row, 2));
}

json_t *trace_losses(const Model *model) {
  json_t *losses = json_array();
  bool read = rows_visit(
      trace_db(model->trace), "kind, count, detail",
      "(SELECT kind, total(count) AS count, max(detail) AS detail FROM loss_log GROUP BY kind LIMIT 100)",
      take_loss, losses);
  if (model->damaged || !read) add_loss(losses, DAMAGED, 1, "a part of the trace file cannot be read");
  return losses;
}

// Losses of GPU times, stacks or names leave the sequence of calls whole.
bool lost_calls(const json_t *losses) {
  static const char *const HARMLESS[] = {"gpu", "cupti", "stack", "python", "source", "name", "nvtx"};
  for (size_t i = 0; i < json_array_size(losses); i++) {
    size_t word = 0;
    while (word < COUNT_OF(HARMLESS) &&
           !strstr(field_text(json_array_get(losses, i), "kind"), HARMLESS[word]))
      word++;
    if (word == COUNT_OF(HARMLESS)) return true;
  }
  return false;
}

static bool lost_stacks(const json_t *losses) {
  FOR_EACH_ITEM(loss, (json_t *)losses) {
    if (strstr(field_text(loss, "kind"), "stack") || strstr(field_text(loss, "kind"), "python")) return true;
  }
  return false;
}

const char *unmet_need(const Model *model, const json_t *losses, unsigned needs) {
  if (!model->work_count) return NULL;
  if (model->mode == MODE_LIGHT) {
    if (needs & NEEDS_GPU_TIMES) return "light mode records no GPU times";
    if (needs & NEEDS_CLOCK_READS) return "light mode records no clock reads";
    if (needs & NEEDS_ARGUMENTS) return "light mode records no kernel arguments";
  }
  // A crash costs the last GPU times; the rules can do with the rest.
  if ((needs & NEEDS_GPU_TIMES) && model->timed_work_count < model->work_count - model->work_count / 2)
    return "most GPU times are missing";
  if ((needs & NEEDS_CLOCK_READS) && lost_stacks(losses))
    return "timers are found by their stacks, and those are missing";
  if ((needs & NEEDS_EVERY_CALL) && lost_calls(losses)) return "some calls were not recorded";
  return NULL;
}

static bool downloads_to_pinned_memory(const Model *model) {
  for (size_t i = 1; i < model->extras.count; i++) {
    const Call *call = &model->calls.items[model->extras.items[i].call];
    if (call->kind != KIND_COPY || call_destination_memory(call) != MEMORY_PINNED ||
        (call->flags & CALL_SYNCHRONOUS))
      continue;
    // A copy that is waited for at once, as in .item(), cannot be read too early.
    if (!call_synchronizes(&model->calls.items[call_next(model, model->extras.items[i].call)])) return true;
  }
  return false;
}

// The edges of a graph follow from its capture. XLA and its like order their own nodes.
static bool builds_graphs_by_hand(const Model *model) {
  if (!model->kind_counts[KIND_GRAPH_BUILD] || model->kind_counts[KIND_CAPTURE_END]) return false;
  for (size_t i = 1; i < model->extras.count; i++) {
    uint32_t call = model->extras.items[i].call;
    if (model->calls.items[call].kind == KIND_GRAPH_INSTANTIATE && call_graph(model, call)->node_count > 1 &&
        !(call_traits(model, call).flags & TRAIT_CLOSED))
      return true;
  }
  return false;
}

static void add_blind_spot(json_t *not_checked, const char *name, const char *reason) {
  json_array_append_new(not_checked, json_pack("{s:s,s:o}", "rule", name, "reason", json_text(reason)));
}

void list_blind_spots(const Model *model, json_t *not_checked) {
  const char *sampling = trace_meta(model->trace, "sampling");
  if (sampling && strcmp(sampling, "on") != 0 && strcmp(sampling, "off") != 0)
    add_blind_spot(not_checked, "host-samples", sampling);
  if (model->kind_counts[KIND_ALLOC_MANAGED])
    add_blind_spot(not_checked, "managed-memory", "page migration is not recorded");
  if (builds_graphs_by_hand(model))
    add_blind_spot(not_checked, "races-inside-graphs",
                   "the edges of a graph that is built node by node are not recorded");
  if (downloads_to_pinned_memory(model))
    add_blind_spot(not_checked, "pinned-memory-reads",
                   "the CPU's own reads of pinned memory are not recorded");
}
