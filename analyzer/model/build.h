// The steps that model_load takes, in their order.
#pragma once

#include "analyzer/model/model.h"
#include "analyzer/model/rows.h"

typedef struct {
  int64_t work_id, start, end;
} WorkTime;

// What is needed only while the model is built.
typedef struct {
  Model *model;
  Map api_by_id;  // to an index into Model.api_names, times KIND_COUNT, plus the kind
  Map device_by_ordinal, context_by_id, function_by_name;
  Map shape_by_contents, repeated_shapes;  // both to the id of the first such row
  ARRAY(WorkTime) work_times;              // by work_id
  int64_t piece_start;                     // of a piece that lacks the run's start; else 0
  uint32_t earlier_stacks;                 // the highest stack of a call before it
} Builder;

void load_tables(Builder *builder);
// Returns the source of the rows from before the trace's piece that it must know.
const char *earlier_calls(Builder *builder);
void load_calls(Builder *builder, bool parallel);
void load_callbacks(Builder *builder);
void link_ops(Builder *builder);
void link_callbacks(Model *model);
void load_windows(Builder *builder);
void load_host_time(Builder *builder);
void blame_foreign_calls(Model *model);
void link_threads(Model *model);
void add_work_from_pauses(Model *model);
void mark_outside_waits(Model *model);
bool select_scope(Builder *builder, const ModelOptions *options, Error *error);

void find_loops(Model *model);
void load_history(Builder *builder);
void history_free(struct History *history);

typedef struct SampleStore SampleStore;
SampleStore *sample_store_new(const Model *model);
void sample_store_free(SampleStore *store);

typedef struct Operators Operators;
Operators *operators_new(const Model *model);
void operators_free(Operators *operators);

typedef struct HoldingStore HoldingStore;
HoldingStore *holding_store_new(void);
void holding_store_free(HoldingStore *store);

static inline int by_index(const void *a, const void *b) {
  return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

// One turn of a main loop: the calls from `first` up to the next turn's, or to `limit`.
typedef struct {
  uint32_t first, limit, loop;
} LoopTurn;

typedef ARRAY(LoopTurn) LoopTurns;

// Where cuwhy itself chose what is in the trace, only whole steps are judged. This drops the turns that such
// a choice has cut, with their times, and narrows the scope to the rest.
void keep_whole_turns(Model *model, LoopTurns *turns, Interval *times);

// Makes steps of the turns that are past their loop's warm-up.
void cut_steps(Model *model, LoopTurns *turns);

// Reads rows of the model's trace, and notes where it is damaged.
void visit_table(Builder *builder, const char *columns, const char *source, RowVisitor visit);
Interval row_interval(const Model *model, Row row, int start_column);  // the duration is the next column

// Both add the thread or stream where its table lacks it.
uint32_t intern_thread(Model *model, int64_t id);
uint32_t intern_stream(Model *model, int64_t id);

static inline void call_await(Call *call, uint32_t op) {
  call->awaited = op;
  if (op) call->marks |= MARK_WAITS;
}

// Until link_ops, a call's `op` and `awaited` hold its work id.
static inline int64_t held_work_id(const Call *call) {
  return (int64_t)((uint64_t)call->awaited << 32 | call->op);
}

typedef struct Passes Passes;
Passes *passes_new(void);
void passes_free(Passes *passes);
