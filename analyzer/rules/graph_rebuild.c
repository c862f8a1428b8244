// Graphs that are captured and instantiated again where a replay or an update would do.
#include "analyzer/findings/rule.h"
#include "analyzer/model/model.h"
#include "analyzer/model/operands.h"
#include "analyzer/rules/graph_rebuild/wording.h"

// What launching a graph costs once it has run before.
#define WARM_LAUNCH (5 * MICROSECOND)

enum {
  LEAST_REBUILDS = 3,
  WELL_USED = 20,       // launches that make a graph for new parameters worth its building
  FEW_NODES_RATIO = 4,  // up to one node in so many is easier set than captured again
  UPDATE_RATIO = 4,     // an update takes about one part in so many of an instantiation
};

typedef enum { REBUILD_NONE, REBUILD_IDENTICAL, REBUILD_PARAMETERS } Rebuild;

// An executable graph.
typedef struct {
  uint32_t instantiated, first_launch, last_launch, destroyed;  // calls
  size_t launches;
  size_t replaces;  // 1 + the index of the graph that could have served
  Rebuild rebuild;
} Executable;

typedef ARRAY(Executable) Executables;

static Executables collect(const Model *model) {
  Executables graphs = {0};
  Map index_by_id = {0};
  for (uint32_t index = 1; index < model->calls.count; index++) {
    const Call *call = &model->calls.items[index];
    if (call->marks & MARK_FAILED) continue;
    if (call->kind == KIND_GRAPH_INSTANTIATE) {
      *map_slot(&index_by_id, call->object) = (int64_t)graphs.count;
      ARRAY_PUSH(graphs, (Executable){.instantiated = index});
    }
    if (call->kind != KIND_GRAPH_LAUNCH && call->kind != KIND_GRAPH_DESTROY) continue;
    const int64_t *known = map_find(&index_by_id, call->object);
    if (!known || !graphs.items) continue;
    Executable *graph = &graphs.items[*known];
    if (call->kind == KIND_GRAPH_DESTROY) {
      graph->destroyed = index;
    } else {
      if (!graph->launches++) graph->first_launch = index;
      graph->last_launch = index;
    }
  }
  map_free(&index_by_id);
  return graphs;
}

static uint32_t contents_of(const Model *model, const Executable *graph) {
  return model->calls.items[graph->instantiated].detail;
}

// Remembers the graph under `key`. Returns the one that was there, if that has had its last launch: graphs
// that are kept side by side, one for each shape, replace nothing.
static size_t take_place(Map *newest, uint64_t key, const Executables *graphs, size_t index) {
  int64_t *slot = map_slot(newest, key);
  size_t before = *slot;
  *slot = (int64_t)index + 1;
  const Executable *old = before ? &graphs->items[before - 1] : NULL;
  return old && old->launches && old->last_launch < graphs->items[index].instantiated ? before : 0;
}

static void classify(const Model *model, Executables *graphs) {
  Map by_contents = {0}, by_topology = {0};
  for (size_t i = 0; i < graphs->count; i++) {
    Executable *graph = &graphs->items[i];
    const GraphContents *contents = call_graph(model, graph->instantiated);
    if (contents == model->graphs.items) continue;
    size_t same = take_place(&by_contents, contents_of(model, graph), graphs, i);
    size_t alike = take_place(&by_topology, contents->topology, graphs, i);
    // A graph that is kept until the end is part of a cache, unless it is hardly used.
    const Executable *old = alike ? &graphs->items[alike - 1] : NULL;
    if (old && old->launches >= WELL_USED && (!old->destroyed || old->destroyed > graph->last_launch))
      alike = 0;
    graph->replaces = same ? same : alike;
    graph->rebuild = same ? REBUILD_IDENTICAL : alike ? REBUILD_PARAMETERS : REBUILD_NONE;
  }

  map_free(&by_contents);
  map_free(&by_topology);
}

// A line whose buffers change only now and then is one fault: it needs the fix for changing parameters.
static void unite_by_line(const Model *model, Executables *graphs) {
  Map changes = {0};
  Executable *end = ARRAY_END(*graphs);
  for (const Executable *graph = graphs->items; graph < end; graph++)
    *map_slot(&changes, call_site(model, graph->instantiated)) += graph->rebuild == REBUILD_PARAMETERS;
  for (Executable *graph = graphs->items; graph < end; graph++) {
    int64_t count = *map_slot(&changes, call_site(model, graph->instantiated));
    if (graph->rebuild && count >= LEAST_REBUILDS) graph->rebuild = REBUILD_PARAMETERS;
  }
  map_free(&changes);
}

typedef struct {
  const Model *model;
  Finding *finding;
  bool keeps_capture;  // the fix captures as before, and updates instead of instantiating
  RebuildTotals totals;
} Fix;

static bool framework_captures(Fix *fix, uint32_t call) {
  return call_traits(fix->model, call).flags & TRAIT_GRAPH_CAPTURE;
}

// Walks back from the instantiation over the calls that made the graph, and the host time between them.
static void drop_capture(Fix *fix, uint32_t instantiated) {
  const Model *model = fix->model;
  bool capturing = false, found = false;
  for (uint32_t next = instantiated, index; (index = model->calls.items[next].previous); next = index) {
    const Call *call = &model->calls.items[index];
    bool builds = call->kind == KIND_GRAPH_BUILD || call->kind == KIND_CAPTURE_END;
    // The old graph may be waited for and destroyed between the capture and the instantiation.
    if (!found && !builds && !framework_captures(fix, index) &&
        (call->kind == KIND_GRAPH_DESTROY || call_synchronizes(call)))
      continue;
    found |= builds;
    if (call->kind == KIND_GRAPH_INSTANTIATE || !(capturing || builds || framework_captures(fix, index)))
      return;
    if (call->kind == KIND_GRAPH_LAUNCH && !capturing) return;
    capturing = call->kind == KIND_CAPTURE_END || (capturing && call->kind != KIND_CAPTURE_BEGIN);
    fix->totals.capture_ns += model->calls.items[next].start - call->start;
    finding_claim_call(fix->finding, index);
    finding_claim_gap(fix->finding, next);
    if (fix->keeps_capture) continue;
    edit_remove_call(&fix->finding->edits, index);
    edit_shorten_gap(&fix->finding->edits, next, length_of(call_gap(model, next)));
  }
}

static void add_rebuild(Fix *fix, const Executable *graph, const Executable *old) {
  const Model *model = fix->model;
  Finding *finding = fix->finding;
  int64_t cost = call_cost_ns(model, graph->instantiated);
  finding_add_call(finding, graph->instantiated);
  edit_call_cost(&finding->edits, graph->instantiated, fix->keeps_capture ? cost / UPDATE_RATIO : 0);
  fix->totals.instantiate_ns += cost;
  drop_capture(fix, graph->instantiated);

  // What follows at once: destroying the captured graph, and uploading the new one.
  for (uint32_t call = graph->instantiated; (call = call_next(model, call));) {
    CallKind kind = model->calls.items[call].kind;
    if (kind != KIND_GRAPH_BUILD && kind != KIND_GRAPH_UPLOAD) break;
    if (!fix->keeps_capture) finding_drop_call(finding, call);
  }
  if (graph->first_launch && !fix->keeps_capture) {
    edit_call_cost(&finding->edits, graph->first_launch, WARM_LAUNCH);
    edit_op_prompt(&finding->edits, model->calls.items[graph->first_launch].op);
  }
  if (!old->destroyed) return;
  fix->totals.destroy_ns += call_cost_ns(model, old->destroyed);
  finding_drop_call(finding, old->destroyed);
}

static void report(Analysis *analysis, const Model *model, const Executables *graphs, Rebuild rebuild) {
  const Executable *first = NULL, *last = NULL, *end = ARRAY_END(*graphs);
  size_t count = 0;
  for (const Executable *graph = graphs->items; graph < end; graph++) {
    if (graph->rebuild != rebuild || !call_in_scope(&model->calls.items[graph->instantiated])) continue;
    if (!count++) first = graph;
    last = graph;
  }
  if (count < LEAST_REBUILDS) return;

  Fix fix = {
      .model = model,
      .finding = finding_start(analysis, rebuild == REBUILD_IDENTICAL ? "identical" : "parameters-change"),
      .totals.identical = rebuild == REBUILD_IDENTICAL};
  Toolkit toolkit = call_traits(model, last->instantiated).toolkit;
  int64_t changed = graph_changed_nodes(model, contents_of(model, &graphs->items[last->replaces - 1]),
                                        contents_of(model, last));
  fix.keeps_capture = toolkit == TOOLKIT_CUDA &&
                      FEW_NODES_RATIO * changed > call_graph(model, last->instantiated)->node_count;
  for (const Executable *graph = first; graph <= last; graph++)
    if (graph->rebuild == rebuild) add_rebuild(&fix, graph, &graphs->items[graph->replaces - 1]);
  if (!finding_recurs(fix.finding)) fix.finding->weighing = WEIGH_START_UP;
  if (fix.finding->count)
    rebuilds_describe(fix.finding, &fix.totals, toolkit, call_graph(model, last->instantiated)->node_count,
                      changed);
  finding_submit(fix.finding);
}

static void run(Analysis *analysis, const Model *model) {
  if (model->kind_counts[KIND_GRAPH_INSTANTIATE] <= LEAST_REBUILDS) return;
  Executables graphs = collect(model);
  classify(model, &graphs);
  if (graphs.count) {
    unite_by_line(model, &graphs);
    report(analysis, model, &graphs, REBUILD_IDENTICAL);
    report(analysis, model, &graphs, REBUILD_PARAMETERS);
  }
  free(graphs.items);
}

const Rule graph_rebuild_rule = {.name = "graph-rebuild", .run = run};
