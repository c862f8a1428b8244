#include "analyzer/rules/missing_sync/footprint.h"

#include "analyzer/rules/support/lookup.h"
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
  sqlite3_stmt *argument_row, *pitch_row, *node_rows;
  Footprint current;
  CachedArguments arguments[CACHED_ARGUMENTS];
  CachedGraph graphs[CACHED_GRAPHS];
};

// A copy or a memset.
typedef struct {
  uint64_t destination, source, bytes;
  uint32_t row_bytes, rows, destination_pitch, source_pitch;
} Transfer;

Footprints *footprints_create(TraitCache *traits, LiveMemory *memory) {
  const Model *model = traits->model;
  Footprints *footprints = allocate(1, sizeof *footprints);
  footprints->model = model;
  footprints->kernels = kernels_create(traits, memory);
  footprints->argument_row = lookup_prepare(model, "SELECT words FROM kernel_arguments WHERE id = ?");
  footprints->pitch_row = lookup_prepare(
      model, "SELECT row_bytes, row_count, destination_pitch, source_pitch FROM pitches WHERE id = ?");
  footprints->node_rows =
      lookup_prepare(model,
                     "SELECT kind, stack_id, function_id, arguments, address, source, bytes, flags, object_id"
                     " FROM graph_nodes WHERE contents_id = ?");
  return footprints;
}

void footprints_destroy(Footprints *footprints) {
  kernels_destroy(footprints->kernels);
  sqlite3_finalize(footprints->argument_row);
  sqlite3_finalize(footprints->pitch_row);
  sqlite3_finalize(footprints->node_rows);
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

static void read_pitches(Footprints *footprints, uint32_t id, Transfer *transfer) {
  sqlite3_stmt *row = footprints->pitch_row;
  if (!id || !lookup_find(row, id)) return;
  transfer->row_bytes = sqlite3_column_int64(row, 0);
  transfer->rows = sqlite3_column_int64(row, 1);
  transfer->destination_pitch = sqlite3_column_int64(row, 2);
  transfer->source_pitch = sqlite3_column_int64(row, 3);
}

static void describe_transfer(Footprints *footprints, const Call *call) {
  const CallExtra *extra = call_extra(footprints->model, call);
  Transfer transfer = {.destination = extra->address, .source = extra->source, .bytes = extra->bytes};
  read_pitches(footprints, call->detail, &transfer);
  if (call->kind == KIND_MEMSET) kernels_note_memset(footprints->kernels, extra->address);
  if (call->flags & CALL_BATCH)
    kernels_lose_track(footprints->kernels);
  else
    add_transfer(&footprints->current.accesses, &transfer);
}

static void read_words(sqlite3_stmt *row, int column, Arguments *arguments) {
  const void *blob = sqlite3_column_blob(row, column);
  size_t count = earlier(sqlite3_column_bytes(row, column) / (int)sizeof(uint64_t), MAX_ARGUMENT_WORDS);
  arguments->word_count = blob ? count : 0;
  if (blob) memcpy(arguments->words, blob, count * sizeof(uint64_t));
}

static void fetch_words(Footprints *footprints, uint32_t id, Arguments *arguments) {
  CachedArguments *cached = &footprints->arguments[id % CACHED_ARGUMENTS];
  arguments->word_count = 0;
  if (cached->id == id) {
    for (size_t i = 0; i < cached->words.count; i++)
      arguments->words[arguments->word_count++] = cached->words.items[i];
  } else if (lookup_find(footprints->argument_row, id)) {
    read_words(footprints->argument_row, 0, arguments);
    cached->id = id;
    cached->words.count = 0;
    for (size_t i = 0; i < arguments->word_count; i++) ARRAY_PUSH(cached->words, arguments->words[i]);
  }
}

static void add_kernel(Footprints *footprints, const Arguments *arguments, Footprint *footprint) {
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
  Arguments arguments;  // not cleared: this runs for every launch
  arguments.function = shape->function;
  arguments.stack = call->stack;
  arguments.is_cut = call->flags & CALL_ARGUMENTS_CUT;
  fetch_words(footprints, call->detail, &arguments);
  add_kernel(footprints, &arguments, &footprints->current);
}

static void add_node(Footprints *footprints, sqlite3_stmt *row, GraphNodes *nodes) {
  Footprint *footprint = &nodes->footprint;
  const char *kind = lookup_text(row, 0);
  uint32_t stack = sqlite3_column_int64(row, 1);
  size_t first = footprint->accesses.count;
  if (strcmp(kind, "kernel") == 0) {
    Arguments arguments = {.function = sqlite3_column_int64(row, 2),
                           .stack = stack,
                           .is_cut = sqlite3_column_int64(row, 7) & CALL_ARGUMENTS_CUT};
    read_words(row, 3, &arguments);
    add_kernel(footprints, &arguments, footprint);
  } else if (strcmp(kind, "copy") == 0 || strcmp(kind, "memset") == 0) {
    Transfer transfer = {.destination = sqlite3_column_int64(row, 4),
                         .source = sqlite3_column_int64(row, 5),
                         .bytes = sqlite3_column_int64(row, 6)};
    read_pitches(footprints, sqlite3_column_int64(row, 8), &transfer);
    add_transfer(&footprint->accesses, &transfer);
  } else {
    footprint->orders_unseen |= strcmp(kind, "other") == 0;
    return;
  }
  for (size_t i = first; i < footprint->accesses.count; i++) {
    footprint->accesses.items[i].node_stack = stack;
    footprint->accesses.items[i].node = nodes->stacks.count;
  }
  ARRAY_PUSH(nodes->stacks, stack);
}

GraphNodes graph_nodes_of(Footprints *footprints, uint32_t contents) {
  GraphNodes nodes = {0};
  for (bool more = lookup_find(footprints->node_rows, contents); more;
       more = query_next(footprints->node_rows))
    add_node(footprints, footprints->node_rows, &nodes);
  return nodes;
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
    describe_transfer(footprints, call);
  else if (call->flags & CALL_CONTENTS_STALE)
    kernels_lose_track(footprints->kernels);
  else
    return graph_footprint(footprints, call->detail);
  return &footprints->current;
}
