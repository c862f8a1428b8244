#include "analyzer/views/computed.h"

#include "analyzer/model/layers.h"
#include "analyzer/model/rows.h"
#include "analyzer/model/step_sums.h"
#include "analyzer/trace/query.h"
#include "analyzer/util/hash.h"
#include "embed.h"

EMBED(computed_sql, "analyzer/views/computed.sql");

static const char *const NAMES[] = {"steps",      "call_details",     "stack_details",
                                    "operations", "kernel_operators", NULL};
// The bits of NAMES. The later views are built on both kinds of details.
enum { STEPS = 1 << 0, CALL_DETAILS = 1 << 1, STACK_DETAILS = 1 << 2 };

typedef struct {
  Trace *trace;
  const Model *model;  // NULL where only stacks are wanted
  const AnalysisOptions *part;
  sqlite3_stmt *insert, *insert_origin, *insert_layer;
  Map origins;  // by operator and library site
  Layers layers;
  Map layer_ids;
  bool failed;
} Filler;

static void bind_site(sqlite3_stmt *insert, int first, Trace *trace, uint32_t site) {
  const Frame *frame = site ? trace_site_frame(trace, site) : &(Frame){0};
  sqlite3_bind_text(insert, first, frame->file, -1, SQLITE_STATIC);
  sqlite3_bind_int64(insert, first + 1, frame->line);
  sqlite3_bind_text(insert, first + 2, frame->function, -1, SQLITE_STATIC);
}

static void insert_numbers(Filler *filler, const int64_t *numbers, size_t count) {
  for (size_t i = 0; i < count; i++) sqlite3_bind_int64(filler->insert, (int)i + 1, numbers[i]);
  filler->failed |= !query_apply(filler->insert);
}

static void prepare_insert(Filler *filler, const char *sql) {
  sqlite3_finalize(filler->insert);
  filler->insert = query_prepare(trace_db(filler->trace), sql);
}

static bool begins_in_part(const Filler *filler, int64_t start) {
  double seconds = to_seconds(start - filler->model->origin);
  return (filler->part->from_s <= 0 || seconds >= filler->part->from_s) &&
         (filler->part->to_s <= 0 || seconds <= filler->part->to_s);
}

static void fill_steps(Filler *filler) {
  const Model *model = filler->model;
  prepare_insert(
      filler,
      "INSERT INTO computed_steps VALUES (?, ?, ?, ?, ?, nullif(?, -1), ?, ?, ?, ?, nullif(?, 0), ?)");
  for (uint32_t index = 1; index < model->steps.count; index++) {
    const Step *step = &model->steps.items[index];
    StepSums sums = step_sums(model, index);
    int64_t numbers[] = {index,
                         step->loop - 1,
                         step->number,
                         step->when.start,
                         step->when.end,
                         sums.gpu_busy_ns,
                         sums.calls,
                         sums.launches,
                         begins_in_part(filler, step->when.start)};
    bind_site(filler->insert, COUNT_OF(numbers) + 1, filler->trace, model->loops.items[step->loop].site);
    insert_numbers(filler, numbers, COUNT_OF(numbers));
  }
}

static int64_t origin_id(Filler *filler, const char *operator_name, uint32_t library_site) {
  int64_t *id = map_slot(&filler->origins, hash_mix((uintptr_t)operator_name, library_site));
  if (*id) return *id;
  *id = (int64_t)filler->origins.count;
  sqlite3_bind_int64(filler->insert_origin, 1, *id);
  sqlite3_bind_text(filler->insert_origin, 2, operator_name, -1, SQLITE_STATIC);
  bind_site(filler->insert_origin, 3, filler->trace, library_site);
  filler->failed |= !query_apply(filler->insert_origin);
  return *id;
}

static int64_t layer_id(Filler *filler, uint32_t call) {
  if (!op_is_work(&filler->model->ops.items[filler->model->calls.items[call].op])) return 0;
  Layer layer = layer_of(&filler->layers, call);
  uint32_t site = layer.library_site ? layer.library_site : layer.site;
  int64_t *id =
      map_slot(&filler->layer_ids, hash_mix((uintptr_t)layer.name, (uint64_t)site * PASSES + layer.pass));
  if (*id) return *id;
  *id = (int64_t)filler->layer_ids.count;
  sqlite3_bind_int64(filler->insert_layer, 1, *id);
  sqlite3_bind_text(filler->insert_layer, 2, pass_name(layer.pass), -1, SQLITE_STATIC);
  sqlite3_bind_text(filler->insert_layer, 3, layer.name, -1, SQLITE_STATIC);
  bind_site(filler->insert_layer, 4, filler->trace, site);
  filler->failed |= !query_apply(filler->insert_layer);
  return *id;
}

// The model keeps no ids of launches. It also drops the clean-up at exit, for which this gives 0.
static uint32_t call_at(const Model *model, int64_t thread_id, int64_t start) {
  uint32_t thread = model_thread_by_id(model, thread_id);
  const Indexes *calls = &model->threads.items[thread].calls;
  size_t position = thread_position(model, thread, start);
  uint32_t call = position < calls->count ? calls->items[position] : 0;
  return model->calls.items[call].start == start ? call : 0;
}

static void take_call(void *context, Row row) {
  Filler *filler = context;
  const Model *model = filler->model;
  int64_t start = model_time(model, row_int(row, 2));
  if (!begins_in_part(filler, start)) return;
  uint32_t call = call_at(model, row_int(row, 1), start);
  int64_t origin = origin_id(filler, call_operator(model, call), call_library_site(model, call));
  insert_numbers(
      filler, (int64_t[]){row_int(row, 0), origin, model->calls.items[call].step, layer_id(filler, call)}, 4);
}

static void take_stack(void *context, Row row) {
  Filler *filler = context;
  const ResolvedStack *resolved = trace_resolve(filler->trace, row_id(row, 0));
  int64_t origin = origin_id(filler, resolved->operator_name, resolved->library_site);
  insert_numbers(filler, (int64_t[]){row_int(row, 0), origin}, 2);
}

static void fill_details(Filler *filler, unsigned wanted) {
  sqlite3 *db = trace_db(filler->trace);
  filler->insert_origin = query_prepare(db, "INSERT INTO computed_origins VALUES (?, ?, ?, nullif(?, 0), ?)");
  filler->insert_layer =
      query_prepare(db, "INSERT INTO computed_layers VALUES (?, ?, ?, ?, nullif(?, 0), ?)");
  if (wanted & ~(STEPS | STACK_DETAILS)) {
    prepare_insert(filler, "INSERT OR IGNORE INTO computed_calls VALUES (?, ?, ?, ?)");
    filler->failed |= !rows_visit(db, "id, thread_id, start_ns", "call_log", take_call, filler);
  }
  if (wanted & ~(STEPS | CALL_DETAILS)) {
    prepare_insert(filler, "INSERT OR IGNORE INTO computed_stacks VALUES (?, ?)");
    filler->failed |= !rows_visit(db, "id", "stacks", take_stack, filler);
  }
  sqlite3_finalize(filler->insert_origin);
  sqlite3_finalize(filler->insert_layer);
  map_free(&filler->origins);
  map_free(&filler->layer_ids);
  layers_free(&filler->layers);
}

static bool fill(Trace *trace, unsigned wanted, const void *part, Error *error) {
  Model *model = NULL;
  if (wanted != STACK_DETAILS && !(model = model_load(trace, &(ModelOptions){.parallel = true}, error)))
    return false;
  sqlite3 *db = trace_db(trace);
  Filler filler = {trace, model, part, .layers.model = model, .failed = !query_run(db, "BEGIN")};
  if (model) fill_steps(&filler);
  fill_details(&filler, wanted);
  sqlite3_finalize(filler.insert);
  model_free(model);
  return (query_run(db, "COMMIT") && !filler.failed) ||
         fail(error, "cannot work out steps and operators: the trace is damaged, or TMPDIR is full");
}

ComputedViews computed_views(const AnalysisOptions *part) {
  return (ComputedViews){computed_sql, NAMES, fill, part};
}
