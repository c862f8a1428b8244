// Callback runs: their ops, and their queue on the driver's one thread.
#include "analyzer/model/build.h"

static void take_run(void *context, Row row) {
  Model *model = ((Builder *)context)->model;
  Interval when = row_interval(model, row, 2);
  ARRAY_PUSH(model->callbacks, (CallbackRun){.call = model_call_by_id(model, row_int(row, 0)),
                                             .in_graph = row_int(row, 1) != 0,
                                             .start = when.start,
                                             .end = when.end,
                                             .cpu_ns = model_duration(row_int(row, 4)),
                                             .gil_ns = model_duration(row_int(row, 5)),
                                             .frame = row_id(row, 6)});
}

static int by_start(const void *a, const void *b) {
  return COMPARE(((const CallbackRun *)a)->start, ((const CallbackRun *)b)->start);
}

void load_callbacks(Builder *builder) {
  visit_table(builder, "call_id, in_graph, start_ns, duration_ns, cpu_ns, gil_ns, frame_id", "callback_runs",
              take_run);
  ARRAY_SORT(builder->model->callbacks, by_start);
}

typedef struct {
  int64_t start;
  uint32_t op;
} GraphRun;

typedef ARRAY(GraphRun) GraphRuns;

static int graph_by_start(const void *a, const void *b) {
  return COMPARE(((const GraphRun *)a)->start, ((const GraphRun *)b)->start);
}

static void take_host_graph(void *context, Row row) { *map_slot(context, row_id(row, 0)) = 1; }

// CUPTI's time for a graph may begin at its first kernel, so a launch counts from when it was ready.
static GraphRuns runs_of_graphs_with_host_nodes(const Model *model) {
  Map has_host_node = {0};
  rows_visit(trace_db(model->trace), "contents_id", "graph_nodes WHERE kind = 'host'", take_host_graph,
             &has_host_node);
  GraphRuns runs = {0};
  for (uint32_t index = 1; index < model->ops.count; index++) {
    const Op *op = &model->ops.items[index];
    if (op->kind == OP_GRAPH && op->timed && map_find(&has_host_node, model->calls.items[op->call].detail))
      ARRAY_PUSH(runs, (GraphRun){earlier(op->start, op_ready(model, index)), index});
  }
  map_free(&has_host_node);
  ARRAY_SORT(runs, graph_by_start);
  return runs;
}

// Of the launches under way, a host node belongs to one on the stream that captured it, else to the one
// that ends first after it.
static uint32_t graph_of(const Model *model, const CallbackRun *run, const GraphRun *begun, size_t count) {
  enum { CANDIDATES = 32 };
  uint32_t best = count ? begun[count - 1].op : 0;
  int64_t best_end = INT64_MAX;
  for (size_t back = 1; back <= count && back <= CANDIDATES; back++) {
    const Op *op = &model->ops.items[begun[count - back].op];
    if (op->end + CLOCK_SKEW < run->end) continue;
    if (op->stream == model->calls.items[run->call].stream) return begun[count - back].op;
    if (op->end >= best_end) continue;
    best_end = op->end;
    best = begun[count - back].op;
  }
  return best;
}

void link_callbacks(Model *model) {
  if (!model->callbacks.count) return;
  GraphRuns graphs = runs_of_graphs_with_host_nodes(model);
  size_t begun = 0;
  uint32_t last = 0;
  for (size_t i = 0; i < model->callbacks.count; i++) {
    CallbackRun *run = &model->callbacks.items[i];
    while (begun < graphs.count && graphs.items[begun].start <= run->start) begun++;
    if (run->in_graph) {
      run->op = graph_of(model, run, graphs.items, begun);
    } else if (model->calls.items[run->call].kind == KIND_CALLBACK) {
      run->op = model->calls.items[run->call].op;
      if (!run->op) continue;
      if (last && model->ops.items[last].end <= run->start) *map_slot(&model->queued_behind, run->op) = last;
      last = run->op;
    }
  }
  free(graphs.items);
}
