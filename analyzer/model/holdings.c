#include "analyzer/model/holdings.h"
#include "analyzer/model/build.h"
#include "analyzer/model/history.h"
#include "analyzer/model/lookup.h"
#include "analyzer/trace/piece.h"

struct HoldingStore {
  Holdings blocks, tensors;
  bool has_blocks, has_tensors;
};

HoldingStore *holding_store_new(void) { return allocate(1, sizeof(HoldingStore)); }

void holding_store_free(HoldingStore *store) {
  free(store->blocks.items);
  free(store->tensors.items);
  free(store);
}

static bool is_on_device(CallKind kind) {
  return kind == KIND_ALLOC_DEVICE || kind == KIND_ALLOC_POOL || kind == KIND_ALLOC_MAPPED;
}

// One unmapping can cover several mappings; other frees have no size.
static void release(Holdings *holdings, const Map *live, uint64_t address, uint64_t bytes, uint32_t call) {
  for (uint64_t offset = 0; holdings->count && (offset == 0 || offset < bytes);) {
    const int64_t *index = map_find(live, address + offset);
    if (!index || holdings->items[*index].released) return;
    holdings->items[*index].released = call;
    offset += holdings->items[*index].bytes;
  }
}

static void obtain(Holdings *holdings, Map *live, uint64_t address, Holding holding) {
  // Its free fell into a pause, or its context was destroyed.
  const int64_t *earlier = map_find(live, address);
  if (earlier && holdings->count && !holdings->items[*earlier].released)
    holdings->items[*earlier].released = holding.obtained;
  *map_slot(live, address) = (int64_t)holdings->count;
  ARRAY_PUSH(*holdings, holding);
}

static Holdings read_blocks(const Model *model) {
  Holdings holdings = {0};
  Map live = {0};
  // Few calls have an extra, so this is far quicker than a walk through all.
  Indexes calls = {0};
  for (size_t i = 1; i < model->extras.count; i++) ARRAY_PUSH(calls, model->extras.items[i].call);
  ARRAY_SORT(calls, by_index);
  for (size_t i = 0; i < calls.count; i++) {
    uint32_t index = calls.items[i];
    const Call *call = &model->calls.items[index];
    const CallExtra *extra = call_extra(model, call);
    if (!call->extra || (call->marks & MARK_FAILED) || (call->flags & CALL_CAPTURED)) continue;
    if (call_frees(call)) release(&holdings, &live, extra->address, extra->bytes, extra->call);
    if (is_on_device(call->kind) && extra->bytes && extra->bytes <= LARGEST_BLOCK)
      obtain(
          &holdings, &live, extra->address,
          (Holding){extra->bytes, index, 0, call->blamed_stack, model->streams.items[call->stream].device});
  }
  free(calls.items);
  map_free(&live);
  return holdings;
}

typedef struct {
  const Model *model;
  Holdings holdings;
  Map live;
  uint32_t next_call;
  int64_t time;
  size_t first_of_window;
} TensorReader;

// A library's own thread makes a tensor for the line that its next call works for.
static uint32_t tensor_stack(const Model *model, uint32_t stack, uint32_t thread, int64_t time) {
  if (!thread || !trace_stack_is_foreign(model->trace, stack)) return stack;
  const Indexes *calls = &model->threads.items[thread].calls;
  size_t position = thread_position(model, thread, time);
  return position < calls->count ? model->calls.items[calls->items[position]].blamed_stack : stack;
}

// A piece's start counts as the end of a pause, but the tensors that live through it are known.
static bool may_miss_frees(const Model *model, int64_t from, int64_t to) {
  if (!model_misses_memory_calls(model)) return false;
  const TracePiece *piece = trace_piece(model->trace);
  int64_t start = model_time(model, piece->start_ns);
  if (!piece->lacks_start || start <= from || start > to) return model_pauses_between(model, from, to);
  return model_pauses_between(model, from, start - 1) || model_pauses_between(model, start, to);
}

static void take_tensor(TensorReader *reader, sqlite3_stmt *row) {
  const Model *model = reader->model;
  Holdings *holdings = &reader->holdings;
  int64_t time = model_time(model, sqlite3_column_int64(row, 0)), bytes = sqlite3_column_int64(row, 4);
  while (reader->next_call < model->calls.count && model->calls.items[reader->next_call].start < time)
    reader->next_call++;
  // Any of them may have been freed unseen.
  if (may_miss_frees(model, reader->time, time))
    for (; reader->first_of_window < holdings->count; reader->first_of_window++)
      if (!holdings->items[reader->first_of_window].released)
        holdings->items[reader->first_of_window].released = reader->next_call;
  reader->time = time;
  uint64_t address = (uint64_t)sqlite3_column_int64(row, 3);
  uint32_t device = 0;
  while (device < model->devices.count &&
         model->devices.items[device].ordinal != sqlite3_column_int64(row, 2))
    device++;
  if (bytes < 0)
    release(holdings, &reader->live, address, 0, reader->next_call);
  else if (bytes && (uint64_t)bytes <= LARGEST_BLOCK && device < model->devices.count &&
           reader->next_call < model->calls.count)
    obtain(holdings, &reader->live, address,
           (Holding){(uint64_t)bytes, reader->next_call, 0,
                     tensor_stack(model, (uint32_t)sqlite3_column_int64(row, 5),
                                  model_thread_by_id(model, sqlite3_column_int64(row, 1)), time),
                     device});
}

static Holdings read_tensors(const Model *model) {
  TensorReader reader = {.model = model, .next_call = 1};
  FOR_EACH_ROW(query, model,
               "SELECT time_ns, thread_id, device, address, bytes, stack_id FROM tensor_log ORDER BY time_ns")
  take_tensor(&reader, query);
  map_free(&reader.live);
  return reader.holdings;
}

const Holdings *holdings_from_driver(const Model *model) {
  HoldingStore *store = model->holdings;
  if (!store->has_blocks) store->blocks = read_blocks(model);
  store->has_blocks = true;
  return &store->blocks;
}

const Holdings *holdings_of_tensors(const Model *model) {
  HoldingStore *store = model->holdings;
  if (!store->has_tensors) store->tensors = read_tensors(model);
  store->has_tensors = true;
  return &store->tensors;
}

static int largest_first(const void *a, const void *b) {
  const Holder *left = a, *right = b;
  return left->bytes != right->bytes ? COMPARE(right->bytes, left->bytes)
                                     : COMPARE(left->stack, right->stack);
}

Holders holders_at(const Model *model, const Holdings *holdings, uint32_t device, uint32_t since,
                   uint32_t call) {
  Holders holders = {0};
  Map numbers = {0};
  for (const Holding *held = holdings->items; held < ARRAY_END(*holdings) && held->obtained <= call; held++) {
    if (held->device != device || held->obtained < since || (held->released && held->released <= call))
      continue;
    int64_t *number = map_slot(&numbers, held->stack ? trace_site(model->trace, held->stack) : 0);
    if (!*number || !holders.count) {
      ARRAY_PUSH(holders, (Holder){0});
      *number = (int64_t)holders.count;
    }
    Holder *holder = &holders.items[*number - 1];
    holder->bytes += held->bytes;
    holder->blocks++;
    if (held->bytes >= holder->largest)
      *holder = (Holder){held->stack, holder->bytes, holder->blocks, held->bytes};
  }
  map_free(&numbers);
  ARRAY_SORT(holders, largest_first);
  return holders;
}

uint64_t holdings_bytes(const Holdings *holdings, uint32_t device, uint32_t call) {
  uint64_t bytes = 0;
  for (const Holding *held = holdings->items; held < ARRAY_END(*holdings) && held->obtained < call; held++)
    if (held->device == device && (!held->released || held->released >= call)) bytes += held->bytes;
  return bytes;
}

static int by_release(const void *a, const void *b) {
  return COMPARE(((const Holding *)a)->released, ((const Holding *)b)->released);
}

Peak holdings_peak(const Model *model, const Holdings *holdings) {
  Holdings ended = {0};
  for (size_t i = 0; i < holdings->count; i++)
    if (holdings->items[i].released > holdings->items[i].obtained) ARRAY_PUSH(ended, holdings->items[i]);
  ARRAY_SORT(ended, by_release);
  uint64_t *held = allocate(model->devices.count, sizeof *held);
  Peak peak = {0};
  // Allocations are recorded between watch mode's windows too.
  Interval judged = model->history || !model->scope.count
                        ? model->asked
                        : (Interval){model->scope.items[0].start, ARRAY_END(model->scope)[-1].end};
  const Holding *next = ended.items;
  for (const Holding *begun = holdings->items; begun < ARRAY_END(*holdings); begun++) {
    if (begun->released == begun->obtained) continue;
    for (; next < ARRAY_END(ended) && next->released <= begun->obtained; next++)
      held[next->device] -= next->bytes;
    int64_t time = model->calls.items[begun->obtained].end;
    if (time > judged.end) break;
    // What was obtained before --from counts only if it is still held.
    if (time < judged.start) peak.bytes = held[peak.device];
    if ((held[begun->device] += begun->bytes) > peak.bytes)
      peak = (Peak){begun->obtained, begun->device, held[begun->device]};
  }
  free(held);
  free(ended.items);
  return peak;
}
