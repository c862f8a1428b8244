#include "analyzer/analysis/layers.h"

#include "analyzer/findings/places.h"
#include "analyzer/findings/state.h"
#include "analyzer/model/layers.h"
#include "analyzer/util/fields.h"
#include "analyzer/util/hash.h"

enum { MOST_ROWS = 30 };

// The work of one kernel that has one stack and one cause.
typedef struct {
  uint32_t call;
  int64_t ns;
} Share;

typedef ARRAY(Share) Shares;

static Shares sum_work(const Model *model, uint32_t loop) {
  Shares shares = {0};
  Map numbers = {0};
  for (const Op *op = model->ops.items + 1; op < model->ops.items + model->ops.count; op++) {
    const Call *call = &model->calls.items[op->call];
    if (!op->timed || !op_is_work(op) || op->waits_for_peer || !call_in_scope(call) ||
        (loop && call_loop(model, op->call) != loop))
      continue;
    uint32_t cause = call_cause(model, op->call);
    uint64_t work = op->kind == OP_GRAPH    ? (uintptr_t)call_operator(model, op->call)
                    : op->kind == OP_KERNEL ? call->object
                                            : 0;
    int64_t *number = map_slot(
        &numbers, hash_mix((uint64_t)call->stack << 32 | model->calls.items[cause].blamed_stack, work));
    if (!*number || !shares.count) {
      ARRAY_PUSH(shares, (Share){op->call, 0});
      *number = (int64_t)shares.count;
    }
    shares.items[*number - 1].ns += model_duration(op_duration(op));
  }
  map_free(&numbers);
  return shares;
}

static void add_time(json_t *row, Pass pass, double seconds) {
  static const char *const KEYS[PASSES] = {"forward_s", "backward_s", "optimizer_s"};
  field_add_number(row, "seconds", seconds);
  for (Pass each = 0; each < PASSES; each++) field_add_number(row, KEYS[each], each == pass ? seconds : 0);
}

static json_t *line_row(json_t *lines, const Model *model, Layer layer) {
  const Call *call = &model->calls.items[layer.cause];
  char key[32];
  snprintf(key, sizeof key, "%u %u", layer.site, layer.library_site);
  json_t *row = field_object(lines, key);
  if (!json_object_size(row))
    json_object_update_new(
        row,
        json_pack("{s:o,s:o}", "location", site_location(model->trace, call->blamed_stack),
                  "library_location", frame_location(trace_site_frame(model->trace, layer.library_site))));
  return row;
}

// Takes the rows.
static json_t *costliest(json_t *by_key) {
  json_t *rows = object_values(by_key);
  json_decref(by_key);
  sort_by_field(rows, "seconds");
  while (json_array_size(rows) > MOST_ROWS) json_array_remove(rows, json_array_size(rows) - 1);
  return rows;
}

void add_layers(json_t *report, const Model *model) {
  uint32_t loop = loop_is_brief(model, longest_loop(model)) ? 0 : longest_loop(model);
  double steps = loop ? model->loops.items[loop].count : 1, tied = 0;
  Shares shares = sum_work(model, loop);
  Layers layers = {.model = model};
  bool has_operators = false;
  json_t *whole = json_pack("{s:b}", "each_step", loop != 0), *operators = json_object(),
         *lines = json_object();
  for (const Share *share = shares.items; share < ARRAY_END(shares); share++) {
    double seconds = to_seconds(share->ns) / steps;
    Layer layer = layer_of(&layers, share->call);
    Pass pass = layer.pass;
    json_t *name = json_text(layer.name), *row = field_object(operators, json_string_value(name));
    json_object_set_new(row, "name", name);
    add_time(row, pass, seconds);
    add_time(line_row(lines, model, layer), pass, seconds);
    add_time(whole, pass, seconds);
    has_operators |= pass == PASS_BACKWARD || call_operator(model, share->call) ||
                     call_traits(model, share->call).flags & TRAIT_COMPILED;
    bool has_own_line = !trace_stack_is_foreign(model->trace, model->calls.items[share->call].stack) &&
                        (call_traits(model, share->call).flags & TRAIT_MODULE);
    tied += pass == PASS_BACKWARD && (layer.cause != share->call || has_own_line) ? seconds : 0;
  }
  json_object_update_new(
      whole, json_pack("{s:b,s:f,s:o,s:o}", "has_operators", has_operators, "tied_backward_s", tied,
                       "operators", costliest(operators), "lines", costliest(lines)));
  json_object_set(report, "gpu_time", shares.count ? whole : json_null());
  json_decref(whole);
  free(shares.items);
  layers_free(&layers);
}
