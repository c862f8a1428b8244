#include "preload/recorder/pulse.h"

#include <string.h>

// Threads that launch side by side mostly count in different stripes. So a count needs no locked instruction,
// which would wait for the driver's writes to the GPU. Two threads in one stripe may now and then lose one.
enum { STRIPES = 16, KERNEL_SLOTS = PULSE_SLOTS - API_COUNT };

typedef struct {
  _Alignas(64) _Atomic uint64_t launches, wait_ns, allocations, allocation_ns, compiles, compile_ns;
  atomic_uint counts[PULSE_SLOTS];
} Stripe;

static Stripe stripes[STRIPES];
static atomic_uint functions[PULSE_SLOTS];
static atomic_int followed = NO_SLOT;
static struct {
  _Alignas(64) _Atomic uint64_t count;
  _Atomic int64_t last_ns;
} beats;

#define ADD(counter, amount)                                                                           \
  atomic_store_explicit(&(counter), atomic_load_explicit(&(counter), memory_order_relaxed) + (amount), \
                        memory_order_relaxed)

static void count_in_slot(Stripe *stripe, const CallRecord *record) {
  uint32_t function = record->flags & RECORD_HAS_SHAPE ? record->shape.function_id : 0;
  int slot = function ? API_COUNT + (int)(function % KERNEL_SLOTS) : record->api_id;
  if (atomic_load_explicit(&functions[slot], memory_order_relaxed) != function) functions[slot] = function;
  ADD(stripe->counts[slot], 1);
  if (slot != atomic_load_explicit(&followed, memory_order_relaxed)) return;
  atomic_store_explicit(&beats.last_ns, record->end_ns, memory_order_relaxed);
  atomic_fetch_add_explicit(&beats.count, 1, memory_order_relaxed);
}

void pulse_count(const Call *call) {
  const CallRecord *record = &call->record;
  Stripe *stripe = &stripes[record->thread_id % STRIPES];
  uint64_t ns = (uint64_t)(record->end_ns - record->start_ns);
  CallKind kind = call->api->kind;
  if (kind == KIND_LAUNCH || kind == KIND_GRAPH_LAUNCH) {
    ADD(stripe->launches, 1);
    count_in_slot(stripe, record);
  } else if (kind == KIND_COPY || kind == KIND_STREAM_SYNC || kind == KIND_EVENT_SYNC ||
             kind == KIND_CONTEXT_SYNC) {
    ADD(stripe->wait_ns, ns);
    count_in_slot(stripe, record);
  } else if (kind >= KIND_ALLOC_DEVICE && kind <= KIND_VIRTUAL_MEMORY) {
    ADD(stripe->allocations, kind <= KIND_ALLOC_MAPPED);
    ADD(stripe->allocation_ns, ns);
  } else if (kind == KIND_COMPILE || kind == KIND_MODULE_LOAD) {
    ADD(stripe->compiles, 1);
    ADD(stripe->compile_ns, ns);
  }
}

void pulse_after_fork_in_child(void) { memset(stripes, 0, sizeof stripes); }

void pulse_read(uint32_t counts[PULSE_SLOTS]) {
  memset(counts, 0, PULSE_SLOTS * sizeof *counts);
  for (const Stripe *stripe = stripes; stripe < stripes + STRIPES; stripe++)
    for (int slot = 0; slot < PULSE_SLOTS; slot++)
      counts[slot] += atomic_load_explicit(&stripe->counts[slot], memory_order_relaxed);
}

PulseTotals pulse_totals(void) {
  PulseTotals totals = {0};
  for (const Stripe *stripe = stripes; stripe < stripes + STRIPES; stripe++) {
    totals.launches += stripe->launches;
    totals.wait_ns += stripe->wait_ns;
    totals.allocations += stripe->allocations;
    totals.allocation_ns += stripe->allocation_ns;
    totals.compiles += stripe->compiles;
    totals.compile_ns += stripe->compile_ns;
  }
  return totals;
}

uint32_t pulse_slot_function(int slot) { return slot >= API_COUNT ? functions[slot] : 0; }
uint32_t pulse_slot_api(int slot) { return slot > 0 && slot < API_COUNT ? (uint32_t)slot : 0; }

void pulse_follow(int slot) {
  followed = slot;
  beats.last_ns = 0;
}

Beats pulse_beats(void) { return (Beats){beats.count, beats.last_ns}; }
