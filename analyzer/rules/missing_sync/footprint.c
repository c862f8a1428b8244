#include "analyzer/rules/missing_sync/footprint.h"

#include "analyzer/util/hash.h"

enum { CACHED_ARGUMENTS = 1 << 14, CACHED_GRAPHS = 1 << 8, MEMSET_ORIGIN = 1 };

typedef struct {
  uint32_t id;
  ARRAY(uint64_t) words;
} CachedArguments;

typedef struct {
  uint32_t id;
  Footprint footprint;
} CachedGraph;

struct Footprints {
  const Model *model;
  Kernels *kernels;
  Footprint current;
  CachedArguments arguments[CACHED_ARGUMENTS];
  CachedGraph graphs[CACHED_GRAPHS];
};

Footprints *footprints_create(const Model *model, LiveMemory *memory) {
  Footprints *footprints = allocate(1, sizeof *footprints);
  footprints->model = model;
  footprints->kernels = kernels_create(model, memory);
  return footprints;
}

void footprints_destroy(Footprints *footprints) {
  kernels_destroy(footprints->kernels);
  for (size_t i = 0; i < CACHED_ARGUMENTS; i++) free(footprints->arguments[i].words.items);
  for (size_t i = 0; i < CACHED_GRAPHS; i++) free(footprints->graphs[i].footprint.accesses.items);
  free(footprints->current.accesses.items);
  free(footprints);
}

static void add_range(Accesses *accesses, const Transfer *transfer, Access access, uint32_t pitch) {
  access.bytes = transfer->bytes;
  if (transfer->rows > 1 && transfer->row_bytes && pitch > transfer->row_bytes) {
    access.row_bytes = transfer->row_bytes;
    access.pitch = pitch;
    access.bytes = (uint64_t)(transfer->rows - 1) * pitch + transfer->row_bytes;
  }
  if (access.address && access.bytes) ARRAY_PUSH(*accesses, access);
}

static void add_transfer(Accesses *accesses, const Transfer *transfer) {
  // Two writes of the same data to the same place do no harm.
  uint64_t origin = transfer->source ? hash_mix(transfer->source - transfer->destination, 0) : MEMSET_ORIGIN;
  add_range(accesses, transfer,
            (Access){.address = transfer->destination, .origin = origin, .use = USE_WRITE},
            transfer->destination_pitch);
  add_range(accesses, transfer, (Access){.address = transfer->source, .use = USE_READ},
            transfer->source_pitch);
}

static void describe_transfer(Footprints *footprints, uint32_t index) {
  const Call *call = &footprints->model->calls.items[index];
  Transfer transfer = call_transfer(footprints->model, index);
  if (call->kind == KIND_MEMSET) kernels_note_memset(footprints->kernels, transfer.destination);
  if (call->flags & CALL_BATCH)
    kernels_lose_track(footprints->kernels);
  else
    add_transfer(&footprints->current.accesses, &transfer);
}

static void fetch_words(Footprints *footprints, uint32_t launch, KernelArguments *arguments) {
  uint32_t id = footprints->model->calls.items[launch].detail;
  CachedArguments *cached = &footprints->arguments[id % CACHED_ARGUMENTS];
  if (cached->id == id) {
    arguments->word_count = cached->words.count;
    for (size_t i = 0; i < cached->words.count; i++) arguments->words[i] = cached->words.items[i];
    return;
  }
  call_arguments(footprints->model, launch, arguments);
  cached->id = id;
  cached->words.count = 0;
  for (size_t i = 0; i < arguments->word_count; i++) ARRAY_PUSH(cached->words, arguments->words[i]);
}

static void add_kernel(Footprints *footprints, const KernelArguments *arguments, Footprint *footprint) {
  if (kernel_polls(footprints->kernels, arguments)) {
    footprint->orders_unseen = true;
    kernels_lose_track(footprints->kernels);
  } else {
    kernel_add_accesses(footprints->kernels, arguments, &footprint->accesses);
  }
}

static void describe_launch(Footprints *footprints, uint32_t index) {
  const Call *call = &footprints->model->calls.items[index];
  const Shape *shape = call_shape(footprints->model, index);
  if (shape->waits_for_peer) {
    footprints->current.orders_unseen = true;
    kernels_lose_track(footprints->kernels);
    return;
  }
  KernelArguments arguments;  // not cleared: this runs for every launch
  arguments.function = shape->function;
  arguments.stack = call->stack;
  arguments.is_cut = call->flags & CALL_ARGUMENTS_CUT;
  fetch_words(footprints, index, &arguments);
  add_kernel(footprints, &arguments, &footprints->current);
}

typedef struct {
  Footprints *footprints;
  GraphNodes nodes;
} NodeReader;

static bool add_node(void *context, const GraphNode *node) {
  NodeReader *reader = context;
  Footprint *footprint = &reader->nodes.footprint;
  size_t first = footprint->accesses.count;
  footprint->orders_unseen |= node->kind == NODE_UNKNOWN;
  if (node->kind == NODE_KERNEL)
    add_kernel(reader->footprints, &node->arguments, footprint);
  else if (node->kind == NODE_TRANSFER)
    add_transfer(&footprint->accesses, &node->transfer);
  else
    return true;
  for (size_t i = first; i < footprint->accesses.count; i++) {
    footprint->accesses.items[i].node_stack = node->stack;
    footprint->accesses.items[i].node = reader->nodes.stacks.count;
  }
  ARRAY_PUSH(reader->nodes.stacks, node->stack);
  return true;
}

GraphNodes graph_nodes_of(Footprints *footprints, uint32_t contents) {
  NodeReader reader = {.footprints = footprints};
  graph_visit_nodes(footprints->model, contents, add_node, &reader);
  return reader.nodes;
}

// A graph's nodes use the same few buffers over and over.
static void drop_repeats(Accesses *accesses) {
  Map seen = {0};
  size_t kept = 0;
  for (size_t i = 0; i < accesses->count; i++) {
    const Access *access = &accesses->items[i];
    if (!(*map_slot(&seen, hash_mix(access->address, access->bytes << 2 | access->use)))++)
      accesses->items[kept++] = *access;
  }
  accesses->count = kept;
  map_free(&seen);
}

static const Footprint *graph_footprint(Footprints *footprints, uint32_t id) {
  CachedGraph *cached = &footprints->graphs[id % CACHED_GRAPHS];
  if (cached->id == id) return &cached->footprint;
  cached->id = id;
  GraphNodes nodes = graph_nodes_of(footprints, id);
  free(nodes.stacks.items);
  free(cached->footprint.accesses.items);
  cached->footprint = nodes.footprint;
  drop_repeats(&cached->footprint.accesses);
  return &cached->footprint;
}

const Footprint *footprint_of(Footprints *footprints, uint32_t index) {
  const Call *call = &footprints->model->calls.items[index];
  footprints->current.accesses.count = 0;
  footprints->current.orders_unseen = false;
  if (call->kind == KIND_LAUNCH)
    describe_launch(footprints, index);
  else if (call->kind != KIND_GRAPH_LAUNCH)
    describe_transfer(footprints, index);
  else if (call->flags & CALL_CONTENTS_STALE)
    kernels_lose_track(footprints->kernels);
  else
    return graph_footprint(footprints, call->detail);
  return &footprints->current;
}
