#include "analyzer/model/operands.h"

#include <string.h>

#include "analyzer/model/lookup.h"
#include "analyzer/software/signature.h"

static void read_words(sqlite3_stmt *row, int column, KernelArguments *arguments) {
  const void *blob = row ? sqlite3_column_blob(row, column) : NULL;
  arguments->word_count =
      blob ? earlier(sqlite3_column_bytes(row, column) / (int)sizeof(uint64_t), MAX_ARGUMENT_WORDS) : 0;
  if (blob) memcpy(arguments->words, blob, arguments->word_count * sizeof(uint64_t));
}

void call_arguments(const Model *model, uint32_t launch, KernelArguments *arguments) {
  const Call *call = &model->calls.items[launch];
  arguments->function = call_shape(model, launch)->function;
  arguments->stack = call->stack;
  arguments->is_cut = call->flags & CALL_ARGUMENTS_CUT;
  read_words(trace_lookup(model->trace, "SELECT words FROM kernel_arguments WHERE id = ?", call->detail), 0,
             arguments);
}

bool kernel_uses_parameter(const KernelFunction *function, size_t parameter) {
  enum { OPERANDS_PARAMETER = 2 };
  if (function->sign.convention == CONVENTION_OUTPUT_FIRST) return parameter == OPERANDS_PARAMETER;
  return parameter < MAX_PARAMETERS &&
         !((function->sign.flags & KERNEL_LOOSE_STRUCTS) && (function->large_parameters >> parameter & 1));
}

static Transfer with_pitches(const Model *model, uint32_t id, Transfer transfer) {
  sqlite3_stmt *row =
      id ? trace_lookup(
               model->trace,
               "SELECT row_bytes, row_count, destination_pitch, source_pitch FROM pitches WHERE id = ?", id)
         : NULL;
  if (!row) return transfer;
  transfer.row_bytes = sqlite3_column_int64(row, 0);
  transfer.rows = sqlite3_column_int64(row, 1);
  transfer.destination_pitch = sqlite3_column_int64(row, 2);
  transfer.source_pitch = sqlite3_column_int64(row, 3);
  return transfer;
}

Transfer call_transfer(const Model *model, uint32_t index) {
  const Call *call = &model->calls.items[index];
  const CallExtra *extra = call_extra(model, call);
  return with_pitches(
      model, call->detail,
      (Transfer){.destination = extra->address, .source = extra->source, .bytes = extra->bytes});
}

static GraphNode read_node(const Model *model, sqlite3_stmt *row) {
  const char *kind = lookup_text(row, 0);
  GraphNode node = {.kind = strcmp(kind, "other") ? NODE_PLAIN : NODE_UNKNOWN,
                    .stack = sqlite3_column_int64(row, 1)};
  if (!strcmp(kind, "kernel")) {
    node.kind = NODE_KERNEL;
    node.arguments = (KernelArguments){.function = sqlite3_column_int64(row, 2),
                                       .stack = node.stack,
                                       .is_cut = sqlite3_column_int64(row, 7) & CALL_ARGUMENTS_CUT};
    read_words(row, 3, &node.arguments);
  } else if (!strcmp(kind, "copy") || !strcmp(kind, "memset")) {
    node.kind = NODE_TRANSFER;
    node.transfer = with_pitches(model, sqlite3_column_int64(row, 8),
                                 (Transfer){.destination = sqlite3_column_int64(row, 4),
                                            .source = sqlite3_column_int64(row, 5),
                                            .bytes = sqlite3_column_int64(row, 6)});
  }
  return node;
}

void graph_visit_nodes(const Model *model, uint32_t contents,
                       bool (*visit)(void *context, const GraphNode *node), void *context) {
  sqlite3_stmt *rows =
      trace_lookup(model->trace,
                   "SELECT kind, stack_id, function_id, arguments, address, source, bytes, flags, object_id"
                   " FROM graph_nodes WHERE contents_id = ?",
                   contents);
  for (bool more = rows; more;) {
    GraphNode node = read_node(model, rows);
    more = visit(context, &node) && query_next(rows);
  }
}

int64_t graph_changed_nodes(const Model *model, uint32_t contents, uint32_t other) {
  sqlite3_stmt *row =
      trace_lookup(model->trace,
                   "SELECT count(*) FROM graph_nodes a JOIN graph_nodes b USING (node)"
                   " WHERE a.contents_id = ?1 >> 32 AND b.contents_id = ?1 & 0xffffffff"
                   " AND (a.function_id, a.blocks, a.arguments, a.address, a.source, a.bytes)"
                   " IS NOT (b.function_id, b.blocks, b.arguments, b.address, b.source, b.bytes)",
                   (int64_t)((uint64_t)contents << 32 | other));
  return row ? sqlite3_column_int64(row, 0) : 0;
}

NodeRuns graph_node_runs(const Model *model, uint32_t contents, uint32_t stack, uint32_t other_stack) {
  char *sql = format_text(
      "SELECT work_id, stack_id, start_ns, duration_ns FROM node_runs WHERE stack_id IN (%u, %u)"
      " AND work_id IN (SELECT work_id FROM call_log WHERE detail_id = %u"
      " AND api_id IN (SELECT id FROM apis WHERE kind = 'graph-launch')) ORDER BY work_id, start_ns",
      stack, other_stack, contents);
  NodeRuns runs = {0};
  FOR_EACH_ROW(row, model, sql) {
    int64_t start = model_time(model, sqlite3_column_int64(row, 2));
    ARRAY_PUSH(runs, (NodeRun){sqlite3_column_int64(row, 0),
                               sqlite3_column_int64(row, 1),
                               {start, start + model_duration(sqlite3_column_int64(row, 3))}});
  }
  free(sql);
  return runs;
}
