// What a piece of a run must know of the calls before it: those whose objects still live, as the recorder
// keeps them through a pause, and how many failed or were collectives.
#include <inttypes.h>

#include "analyzer/model/build.h"
#include "analyzer/trace/piece.h"
#include "analyzer/trace/query.h"
#include "analyzer/util/progress.h"

// A program can compile or capture without end, so only its first calls of that sort are kept.
enum { MOST_LASTING = 200000, SCAN_ROUNDS = 100 };
enum { ID, API, RESULT, FLAGS, STREAM, OBJECT, ADDRESS, BYTES, STACK, IS_WANTED };
enum { BLOCKS, PINNED, MAPPINGS, STREAMS, GRAPHS, GRAPH_UPDATES, THRESHOLDS, FAMILIES };

typedef struct {
  Builder *builder;
  Map alive[FAMILIES];  // from an object to the id of the call that made it, or to 0 once it has ended
  Map mapped_bytes;
  ARRAY(int64_t) lasting;
  int64_t open_captures;
} Past;

static bool leaves_state(CallKind kind) {
  return (kind >= KIND_ALLOC_DEVICE && kind <= KIND_STREAM_DESTROY) || kind == KIND_INIT ||
         kind == KIND_CONTEXT_DESTROY ||
         (kind >= KIND_CAPTURE_BEGIN && kind <= KIND_COMPILE && kind != KIND_GRAPH_LAUNCH);
}

static void end_object(Map *alive, uint64_t key) {
  int64_t *call = map_find(alive, key);
  if (call) *call = 0;
}

static void unmap(Past *past, uint64_t address, uint64_t bytes) {
  for (uint64_t done = 0; done < bytes;) {
    int64_t *mapped = map_find(&past->mapped_bytes, address + done);
    if (!mapped || *mapped <= 0) return;
    end_object(&past->alive[MAPPINGS], address + done);
    done += (uint64_t)*mapped;
    *mapped = 0;
  }
}

static void keep_for_good(Past *past, int64_t id, CallKind kind) {
  if (past->lasting.count >= (past->open_captures ? 2 : 1) * (size_t)MOST_LASTING) return;
  ARRAY_PUSH(past->lasting, id);
  past->open_captures =
      later(0, past->open_captures + (kind == KIND_CAPTURE_BEGIN) - (kind == KIND_CAPTURE_END));
}

static void follow(Past *past, Row row, CallKind kind) {
  int64_t id = row_int(row, ID);
  uint64_t address = (uint64_t)row_int(row, ADDRESS), object = (uint64_t)row_int(row, OBJECT);
  switch (kind) {
    case KIND_ALLOC_DEVICE:
    case KIND_ALLOC_MANAGED:
    case KIND_ALLOC_POOL:
      *map_slot(&past->alive[BLOCKS], address) = id;
      break;
    case KIND_FREE_DEVICE:
    case KIND_FREE_POOL:
      end_object(&past->alive[BLOCKS], address);
      break;
    case KIND_ALLOC_PINNED:
    case KIND_ALLOC_REGISTERED:
      *map_slot(&past->alive[PINNED], address) = id;
      break;
    case KIND_FREE_PINNED:
    case KIND_FREE_REGISTERED:
      end_object(&past->alive[PINNED], address);
      break;
    case KIND_ALLOC_MAPPED:
      *map_slot(&past->alive[MAPPINGS], address) = id;
      *map_slot(&past->mapped_bytes, address) = row_int(row, BYTES);
      break;
    case KIND_FREE_MAPPED:
      unmap(past, address, (uint64_t)row_int(row, BYTES));
      break;
    case KIND_STREAM_CREATE:
    case KIND_STREAM_DESTROY:
      *map_slot(&past->alive[STREAMS], (uint64_t)row_int(row, STREAM)) = kind == KIND_STREAM_CREATE ? id : 0;
      break;
    case KIND_GRAPH_INSTANTIATE:
    case KIND_GRAPH_UPDATE:
      *map_slot(&past->alive[kind == KIND_GRAPH_UPDATE ? GRAPH_UPDATES : GRAPHS], object) = id;
      break;
    case KIND_GRAPH_DESTROY:
      end_object(&past->alive[GRAPHS], object);
      end_object(&past->alive[GRAPH_UPDATES], object);
      break;
    case KIND_POOL_THRESHOLD:
      *map_slot(&past->alive[THRESHOLDS], object) = id;
      break;
    default:
      keep_for_good(past, id, kind);
  }
}

static void take_call(void *context, Row row) {
  Past *past = context;
  Model *model = past->builder->model;
  if (row_id(row, STACK) > past->builder->earlier_stacks) past->builder->earlier_stacks = row_id(row, STACK);
  if (!row_int(row, IS_WANTED)) return;
  const int64_t *api = map_find(&past->builder->api_by_id, (uint64_t)row_int(row, API));
  CallKind kind = api ? (CallKind)(*api % KIND_COUNT) : KIND_OTHER;
  if (row_int(row, RESULT))
    model->failed_earlier = trace_piece(model->trace)->is_cut;
  else if (row_int(row, FLAGS) & CALL_CAPTURED)
    keep_for_good(past, row_int(row, ID), kind);
  else if (kind == KIND_LAUNCH)
    model->earlier_collectives++;
  else if (leaves_state(kind))
    follow(past, row, kind);
}

// Lets SQLite pass over the launches, which is several times faster than to visit them.
static char *wanted_calls(const Builder *builder) {
  const Model *model = builder->model;
  sqlite3_str *sql = sqlite3_str_new(NULL);
  sqlite3_str_appendf(sql, "(result AND result != %d) OR flags & %d OR api_id IN (NULL", RESULT_NOT_READY,
                      CALL_CAPTURED);
  for (const MapEntry *api = builder->api_by_id.entries; api < map_end(&builder->api_by_id); api++)
    if (api->used && leaves_state((CallKind)(api->value % KIND_COUNT)))
      sqlite3_str_appendf(sql, ",%lld", (long long)api->key);
  if (model_has_kernel(model, KERNEL_COLLECTIVE)) sqlite3_str_appendall(sql, ") OR object_id IN (NULL");
  for (const MapEntry *entry = model->shape_by_id.entries; entry < map_end(&model->shape_by_id); entry++) {
    const Shape *shape = &model->shapes.items[entry->used ? entry->value : 0];
    if (shape->waits_for_peer && collective_operation(model_function(model, shape->function)->name))
      sqlite3_str_appendf(sql, ",%lld", (long long)entry->key);
  }
  sqlite3_str_appendall(sql, ")");
  return sqlite3_str_finish(sql);
}

static bool scan(Past *past, int64_t limit) {
  char *wanted = wanted_calls(past->builder);
  bool complete = wanted != NULL;
  char *columns =
      format_text("id, api_id, result, flags, stream_id, object_id, address, bytes, stack_id, (%s)",
                  complete ? wanted : "0");
  int64_t stride = limit / SCAN_ROUNDS;
  for (int round = 0; complete && round < SCAN_ROUNDS; round++) {
    progress_update("Reading earlier calls", (uint64_t)round, SCAN_ROUNDS);
    char *source = format_text("main.call_log WHERE id >= %" PRId64 " AND id < %" PRId64
                               " AND (stack_id > %" PRIu32 " OR %s)",
                               round * stride, round + 1 < SCAN_ROUNDS ? (round + 1) * stride : limit,
                               past->builder->earlier_stacks, wanted);
    complete = rows_visit(trace_db(past->builder->model->trace), columns, source, take_call, past);
    free(source);
  }
  free(columns);
  sqlite3_free(wanted);
  return complete;
}

static bool insert_id(sqlite3_stmt *insert, int64_t id) {
  sqlite3_bind_int64(insert, 1, id);
  return query_apply(insert);
}

static bool store(const Past *past, sqlite3 *db) {
  if (!query_run(db, "CREATE TEMP TABLE IF NOT EXISTS earlier_calls (id INTEGER PRIMARY KEY); BEGIN"))
    return false;
  sqlite3_stmt *insert = query_prepare(db, "REPLACE INTO temp.earlier_calls VALUES (?)");
  bool stored = true;
  for (size_t i = 0; stored && i < past->lasting.count; i++)
    stored = insert_id(insert, past->lasting.items[i]);
  for (const Map *alive = past->alive; alive < past->alive + FAMILIES; alive++)
    for (const MapEntry *entry = alive->entries; stored && entry < map_end(alive); entry++)
      if (entry->used && entry->value) stored = insert_id(insert, entry->value);
  sqlite3_finalize(insert);
  return query_run(db, "COMMIT") && stored;
}

const char *earlier_calls(Builder *builder) {
  Model *model = builder->model;
  Past past = {.builder = builder};
  if (!scan(&past, trace_piece(model->trace)->first_id)) model->damaged = true;
  if (!store(&past, trace_db(model->trace))) model->damaged = true;
  for (int family = 0; family < FAMILIES; family++) map_free(&past.alive[family]);
  map_free(&past.mapped_bytes);
  free(past.lasting.items);
  return "main.call_log WHERE id IN (SELECT id FROM temp.earlier_calls)";
}
