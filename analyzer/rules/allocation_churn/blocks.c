#include "analyzer/rules/allocation_churn/blocks.h"
#include "analyzer/findings/sites.h"

// A pool that has the memory answers much faster than this.
#define POOL_MISS (25 * MICROSECOND)

enum {
  SIZE_CLASSES = 66,
  ABANDONED_STREAMS = 4,  // so many streams left behind with their memory make a habit
  MANY_STEPS = 32,        // more than a cache needs to reach its size
  MANY_STREAMS = 16,      // more than a pipeline needs at once
};

// What an ideal cache would hold: the calls that released blocks, by powers of two.
typedef Indexes Released[SPACE_MAPPED + 1][SIZE_CLASSES];

typedef struct {
  const Model *model;
  Blocks blocks;
  Map live;  // address -> index in `blocks`
  Released released;
  uint32_t last_trim;
} Walk;

static size_t size_class(uint64_t bytes) { return 64 - __builtin_clzll(bytes | 1); }

static bool space_obtained(CallKind kind, Space *space) {
  *space = (Space)(kind - KIND_ALLOC_DEVICE);
  return kind >= KIND_ALLOC_DEVICE && kind <= KIND_ALLOC_MAPPED;
}
_Static_assert(KIND_ALLOC_MAPPED - KIND_ALLOC_DEVICE == SPACE_MAPPED,
               "spaces follow the kinds of allocation");

// Returns the block, released earlier and of about this size, that a cache would hand out; or NULL.
static const Block *take_released(Walk *walk, const Block *wanted) {
  static const int NEAREST_FIRST[] = {0, 1, -1};
  for (size_t i = 0; i < COUNT_OF(NEAREST_FIRST); i++) {
    Indexes *list = &walk->released[wanted->space][(int)size_class(wanted->bytes) + NEAREST_FIRST[i]];
    if (list->count) return &walk->blocks.items[list->items[--list->count]];
  }
  return NULL;
}

static Churn pool_churn(const Walk *walk, const Block *old, const Block *new) {
  const Model *model = walk->model;
  const Call *before = &model->calls.items[old->obtained], *now = &model->calls.items[new->obtained];
  if (now->end - now->start < POOL_MISS) return CHURN_NONE;
  if (now->object != before->object) return CHURN_POOL_PER_STREAM;
  return walk->last_trim > old->released ? CHURN_EMPTIED_CACHE : CHURN_POOL_RELEASES;
}

static Churn churn_of(Walk *walk, const Block *old, const Block *new) {
  Traits obtains = call_traits(walk->model, new->obtained),
         releases = call_traits(walk->model, old->released);
  if (obtains.library && ((obtains.flags | releases.flags) & TRAIT_HANDLE_LIFETIME))
    return CHURN_HANDLE_PER_CALL;
  if (new->space == SPACE_POOL) return pool_churn(walk, old, new);
  // These two give memory back only when told to, or when the device is full.
  bool caches = releases.toolkit == TOOLKIT_CUPY || releases.toolkit == TOOLKIT_PYTORCH;
  bool told = caches && new->space != SPACE_REGISTERED &&call_site(walk->model, old->released) !=
                            call_site(walk->model, new->obtained);
  return told || (releases.flags & TRAIT_EMPTIES_CACHE) ? CHURN_EMPTIED_CACHE : CHURN_NO_POOL;
}

static void obtain(Walk *walk, uint32_t call, Space space) {
  const CallExtra *extra = call_extra(walk->model, &walk->model->calls.items[call]);
  Block block = {.bytes = extra->bytes, .obtained = call, .space = space};
  const Block *old = take_released(walk, &block);
  if (old) {
    block.replaces = old->released;
    block.churn = churn_of(walk, old, &block);
  }
  *map_slot(&walk->live, extra->address) = (int64_t)walk->blocks.count;
  ARRAY_PUSH(walk->blocks, block);
}

static void release(Walk *walk, uint32_t call) {
  const CallExtra *extra = call_extra(walk->model, &walk->model->calls.items[call]);
  // One unmapping can cover several mappings; other frees have no size.
  for (uint64_t offset = 0; offset == 0 || offset < extra->bytes;) {
    const int64_t *index = map_find(&walk->live, extra->address + offset);
    Block *block = index ? &walk->blocks.items[*index] : NULL;
    if (!block || block->released) return;
    block->released = call;
    ARRAY_PUSH(walk->released[block->space][size_class(block->bytes)], (uint32_t)*index);
    offset += block->bytes;
  }
}

static void find_streams(const Model *model, Blocks *blocks) {
  uint32_t *next_stream = allocate(model->threads.count, sizeof *next_stream);
  size_t remaining = blocks->count;
  for (uint32_t index = model->calls.count - 1; remaining; index--) {
    const Call *call = &model->calls.items[index];
    if (op_is_work(&model->ops.items[call->op])) next_stream[call->thread] = call->stream;
    if (blocks->items[remaining - 1].obtained == index)
      blocks->items[--remaining].stream = next_stream[call->thread];
  }
  free(next_stream);
}

// What one line's fresh allocations have in common.
typedef struct {
  uint32_t first_stream, last_call;
  size_t streams, abandoned;
} LineStreams;

static bool is_fresh(const Block *block) { return !block->replaces && block->stream; }

static void count_streams(const Model *model, const Blocks *blocks, LineStreams *lines,
                          const uint32_t *line_of) {
  uint32_t *last_use = allocate(model->streams.count, sizeof *last_use);
  for (size_t op = 1; op < model->ops.count; op++)
    if (op_is_work(&model->ops.items[op])) last_use[model->ops.items[op].stream] = model->ops.items[op].call;
  Map counted = {0};
  for (size_t i = 0; i < blocks->count; i++) {
    const Block *block = &blocks->items[i];
    if (!is_fresh(block) || (*map_slot(&counted, (uint64_t)line_of[i] << 32 | block->stream))++) continue;
    LineStreams *line = &lines[line_of[i]];
    if (!line->streams++) line->first_stream = block->stream;
    line->abandoned += last_use[block->stream] < line->last_call;
  }
  map_free(&counted);
  free(last_use);
}

// A pool for each stream never frees, so it shows as one line allocating anew for stream after stream.
static void mark_pools_per_stream(const Model *model, Blocks *blocks) {
  LineStreams *lines = allocate(blocks->count, sizeof *lines);
  uint32_t *line_of = allocate(blocks->count, sizeof *line_of);
  Map first_block = {0};
  for (size_t i = 0; i < blocks->count; i++) {
    if (!is_fresh(&blocks->items[i])) continue;
    int64_t *first = map_slot(&first_block, call_site(model, blocks->items[i].obtained));
    if (!*first) *first = (int64_t)i + 1;
    line_of[i] = *first - 1;
    lines[line_of[i]].last_call = blocks->items[i].obtained;
  }
  count_streams(model, blocks, lines, line_of);
  for (size_t i = 0; i < blocks->count; i++) {
    Block *block = &blocks->items[i];
    const LineStreams *line = &lines[line_of[i]];
    if (!is_fresh(block) || block->stream == line->first_stream) continue;
    if (line->abandoned >= ABANDONED_STREAMS ||
        (line->streams >= MANY_STREAMS &&
         (call_traits(model, block->obtained).flags & TRAIT_THROUGH_LIBRARY)))
      block->churn = CHURN_POOL_PER_STREAM;
  }
  map_free(&first_block);
  free(line_of);
  free(lines);
}

static bool only_adds(const Model *model, const Block *block) {
  const Call *obtains = &model->calls.items[block->obtained];
  return !block->replaces && !block->churn && obtains->step &&
         call_loop(model, block->obtained) == longest_loop(model) &&
         !model->calls.items[block->released].step && call_duration(obtains) >= POOL_MISS &&
         !(call_traits(model, block->obtained).flags & (TRAIT_TUNING | TRAIT_COMPILING));
}

// A line that takes more memory in step after step of the main work, and keeps all of it. A cache does so in
// a few.
static void mark_growth(const Model *model, Blocks *blocks) {
  Sites sites = SITES(model, Tally);
  for (Block *block = blocks->items; block < ARRAY_END(*blocks); block++)
    if (only_adds(model, block)) sites_count(&sites, block->obtained);
  for (Block *block = blocks->items; block < ARRAY_END(*blocks); block++) {
    const Tally *tally = only_adds(model, block) ? sites_find(&sites, block->obtained) : NULL;
    if (tally && tally_recurs(model, tally) && tally->steps >= MANY_STEPS) block->churn = CHURN_KEEPS_GROWING;
  }
  sites_free(&sites);
}

Blocks blocks_collect(const Model *model) {
  Walk walk = {.model = model};
  for (uint32_t index = 1; index < model->calls.count; index++) {
    const Call *call = &model->calls.items[index];
    if ((call->marks & MARK_FAILED) || (call->flags & CALL_CAPTURED)) continue;
    Space space;
    if (space_obtained(call->kind, &space)) obtain(&walk, index, space);
    if (call_frees(call)) release(&walk, index);
    if (call->kind == KIND_POOL_RELEASE) walk.last_trim = index;
  }
  if (walk.blocks.count && model->streams.count > ABANDONED_STREAMS) {
    find_streams(model, &walk.blocks);
    mark_pools_per_stream(model, &walk.blocks);
  }
  if (walk.blocks.count && model->timed_work_count) mark_growth(model, &walk.blocks);
  for (size_t space = 0; space < COUNT_OF(walk.released); space++)
    for (size_t size = 0; size < SIZE_CLASSES; size++) free(walk.released[space][size].items);
  map_free(&walk.live);
  return walk.blocks;
}
