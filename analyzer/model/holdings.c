#include "analyzer/model/holdings.h"

static const uint64_t LARGEST_BLOCK = UINT64_C(1) << 40;  // keeps a damaged trace's sums from overflowing

static bool is_on_device(CallKind kind) {
  return kind == KIND_ALLOC_DEVICE || kind == KIND_ALLOC_POOL || kind == KIND_ALLOC_MAPPED;
}

// One unmapping can cover several mappings; other frees have no size.
static void release(Holdings *holdings, const Map *live, const CallExtra *extra) {
  for (uint64_t offset = 0; holdings->count && (offset == 0 || offset < extra->bytes);) {
    const int64_t *index = map_find(live, extra->address + offset);
    if (!index || holdings->items[*index].released) return;
    holdings->items[*index].released = extra->call;
    offset += holdings->items[*index].bytes;
  }
}

Holdings holdings_load(const Model *model) {
  Holdings holdings = {0};
  Map live = {0};
  for (uint32_t index = 1; index < model->calls.count; index++) {
    const Call *call = &model->calls.items[index];
    const CallExtra *extra = call_extra(model, call);
    if ((call->marks & MARK_FAILED) || (call->flags & CALL_CAPTURED)) continue;
    if (call_frees(call)) release(&holdings, &live, extra);
    if (!is_on_device(call->kind) || !extra->bytes || extra->bytes > LARGEST_BLOCK) continue;
    int64_t *slot = map_slot(&live, extra->address);
    // Its free fell into a pause, or its context was destroyed.
    if (holdings.count &&
        call_extra(model, &model->calls.items[holdings.items[*slot].obtained])->address == extra->address &&
        !holdings.items[*slot].released)
      holdings.items[*slot].released = index;
    *slot = (int64_t)holdings.count;
    ARRAY_PUSH(holdings, (Holding){extra->bytes, index, 0, model->streams.items[call->stream].device});
  }
  map_free(&live);
  return holdings;
}

static int largest_first(const void *a, const void *b) {
  const Holder *left = a, *right = b;
  return left->bytes != right->bytes ? COMPARE(right->bytes, left->bytes) : COMPARE(left->call, right->call);
}

Holders holders_at(const Model *model, const Holdings *holdings, uint32_t device, uint32_t since,
                   uint32_t call) {
  Holders holders = {0};
  Map numbers = {0};
  for (const Holding *held = holdings->items; held < ARRAY_END(*holdings) && held->obtained <= call; held++) {
    if (held->device != device || held->obtained < since || (held->released && held->released <= call))
      continue;
    int64_t *number = map_slot(&numbers, call_site(model, held->obtained));
    if (!*number || !holders.count) {
      ARRAY_PUSH(holders, (Holder){0});
      *number = (int64_t)holders.count;
    }
    Holder *holder = &holders.items[*number - 1];
    holder->bytes += held->bytes;
    holder->blocks++;
    if (held->bytes >= holder->largest)
      *holder = (Holder){held->obtained, holder->bytes, holder->blocks, held->bytes};
  }
  map_free(&numbers);
  ARRAY_SORT(holders, largest_first);
  return holders;
}

uint64_t holders_bytes(const Holders *holders) {
  uint64_t bytes = 0;
  for (size_t i = 0; i < holders->count; i++) bytes += holders->items[i].bytes;
  return bytes;
}

static int by_release(const void *a, const void *b) {
  return COMPARE(((const Holding *)a)->released, ((const Holding *)b)->released);
}

Peak holdings_peak(const Model *model, const Holdings *holdings) {
  Holdings ended = {0};
  for (size_t i = 0; i < holdings->count; i++)
    if (holdings->items[i].released) ARRAY_PUSH(ended, holdings->items[i]);
  ARRAY_SORT(ended, by_release);
  uint64_t *held = allocate(model->devices.count, sizeof *held);
  Peak peak = {0};
  const Holding *next = ended.items;
  for (const Holding *begun = holdings->items; begun < ARRAY_END(*holdings); begun++) {
    for (; next < ARRAY_END(ended) && next->released <= begun->obtained; next++)
      held[next->device] -= next->bytes;
    if ((held[begun->device] += begun->bytes) > peak.bytes)
      peak = (Peak){begun->obtained, begun->device, held[begun->device]};
  }
  free(held);
  free(ended.items);
  return peak;
}
