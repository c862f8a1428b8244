#include "analyzer/rules/misleading_timer/reads.h"

#include "analyzer/rules/misleading_timer/lost_reads.h"
#include "analyzer/trace/piece.h"
#include "analyzer/util/hash.h"

static uint64_t function_key(const Frame *frame) {
  return hash_mix(hash_text(frame->function), hash_text(frame->binary ? frame->binary : frame->file));
}
static uint64_t line_key(const Frame *frame) { return frame->line ? frame->line : frame->address; }

// One place can have several stacks: compilers unroll loops, and Python specializes its calls. Returns 0
// for a read that is no timer's.
static uint64_t place_key(const Model *model, uint32_t id) {
  Stack stack;
  read_stack(model, id, &stack);
  if (!clock_read_is_users(model, id)) return 0;
  uint64_t key = 0;
  for (size_t i = 0; i < stack.count; i++)
    key = hash_mix(key ^ function_key(&stack.frames[i]), line_key(&stack.frames[i]));
  return key | 1;
}

static int by_thread_and_time(const void *left, const void *right) {
  const Read *a = left, *b = right;
  return a->thread != b->thread ? COMPARE(a->thread, b->thread) : COMPARE(a->time, b->time);
}

static void keep_timers_reads(const Model *model, const ClockReads *all, Reads *reads) {
  Map key_by_stack = {0}, place_by_key = {0};
  for (size_t i = 0; i < all->count; i++) {
    uint32_t thread = all->items[i].thread, stack = all->items[i].stack;
    if (!stack) continue;
    if (!map_find(&key_by_stack, stack)) *map_slot(&key_by_stack, stack) = (int64_t)place_key(model, stack);
    uint64_t key = *map_slot(&key_by_stack, stack);
    if (!key) continue;
    int64_t *place = map_slot(&place_by_key, hash_mix(key, thread));
    if (!*place) {
      ARRAY_PUSH(reads->places, (Place){.stack = stack});
      *place = (int64_t)reads->places.count;
    }
    ARRAY_PUSH(reads->reads, (Read){all->items[i].time, thread, *place - 1, false, stack});
  }
  map_free(&key_by_stack);
  map_free(&place_by_key);
  ARRAY_SORT(reads->reads, by_thread_and_time);
}

// Reads are paired in the order in which they first come, and a piece begins in the middle of a step. Stacks
// are numbered as the run first met them, so each thread's next step begins at the lowest.
static void begin_as_the_run_did(Reads *reads) {
  enum { SEARCHED_READS = 64 };
  Read *all = reads->reads.items;
  size_t kept = 0;
  for (size_t first = 0, end = 0; first < reads->reads.count; first = end) {
    while (end < reads->reads.count && all[end].thread == all[first].thread) end++;
    size_t lowest = first, again = first + 1,
           limit = (size_t)earlier((int64_t)end, (int64_t)first + SEARCHED_READS);
    for (; again < limit && all[again].stack != all[first].stack; again++)
      if (all[again].stack < all[lowest].stack) lowest = again;
    if (again == limit) lowest = first;  // no step repeats
    while (lowest < end) all[kept++] = all[lowest++];
  }
  reads->reads.count = kept;
}

static bool only_host_between(const Model *model, const Read *a, const Read *b) {
  if (a->thread != b->thread) return false;
  const Indexes *calls = &model->threads.items[a->thread].calls;
  for (size_t at = thread_position(model, a->thread, a->time); at < calls->count; at++) {
    const Call *call = &model->calls.items[calls->items[at]];
    if (call->start >= b->time) break;
    if (call->op) return false;
  }
  return true;
}

// A loop that polls the clock reads it twice running at one place; the read before that set its deadline.
static void ignore_polling(const Model *model, Reads *reads) {
  const Read *all = reads->reads.items;
  for (size_t i = 1; i < reads->reads.count; i++) {
    if (all[i].place != all[i - 1].place || model_pauses_between(model, all[i - 1].time, all[i].time) ||
        !only_host_between(model, &all[i - 1], &all[i]))
      continue;
    reads->places.items[all[i].place].ignored = true;
    if (i >= 2 && only_host_between(model, &all[i - 2], &all[i - 1]))
      reads->places.items[all[i - 2].place].ignored = true;
  }
}

// Leaves out the reads of ignored places, and counts the others.
static void tally(Reads *reads) {
  for (size_t i = 0; i < reads->places.count; i++) reads->places.items[i].count = 0;
  size_t kept = 0;
  for (size_t i = 0; i < reads->reads.count; i++) {
    Place *place = &reads->places.items[reads->reads.items[i].place];
    if (place->ignored) continue;
    if (!place->count++) place->first = kept;
    reads->reads.items[kept++] = reads->reads.items[i];
  }
  reads->reads.count = kept;
}

Reads reads_load(const Model *model) {
  Reads reads = {0};
  ClockReads all = clock_reads_load(model);
  keep_timers_reads(model, &all, &reads);
  if (trace_piece(model->trace)->lacks_start) begin_as_the_run_did(&reads);
  ignore_polling(model, &reads);
  tally(&reads);
  drop_partial_steps(model, &all, &reads);
  free(all.items);
  tally(&reads);
  return reads;
}

void reads_free(Reads *reads) {
  free(reads->places.items);
  free(reads->reads.items);
}

bool timer_lines(const Model *model, uint32_t start_stack, uint32_t stop_stack, TimerLines *lines) {
  Stack start, stop;
  read_stack(model, start_stack, &start);
  read_stack(model, stop_stack, &stop);
  bool found = false;
  for (size_t depth = 1; depth <= start.count && depth <= stop.count; depth++) {
    const Frame *a = &start.frames[start.count - depth], *b = &stop.frames[stop.count - depth];
    if (function_key(a) != function_key(b)) break;
    if (b->origin == ORIGIN_USER) {
      // A destructor runs at a closing brace; the declaration says more.
      bool scoped = b > stop.frames && b[-1].function && strchr(b[-1].function, '~');
      *lines = (TimerLines){*a, scoped ? *a : *b};
      found = b->line >= a->line;
    }
    if (line_key(a) != line_key(b)) break;
  }
  return found;
}

bool stands_above(const Model *model, uint32_t first_stack, uint32_t second_stack) {
  Stack first, second;
  read_stack(model, first_stack, &first);
  read_stack(model, second_stack, &second);
  for (size_t depth = 1; depth <= first.count && depth <= second.count; depth++) {
    const Frame *a = &first.frames[first.count - depth], *b = &second.frames[second.count - depth];
    // Two functions of one helper, such as __enter__ and __exit__, are written in the order of their use.
    if (function_key(a) != function_key(b) || line_key(a) != line_key(b))
      return hash_text(a->file) == hash_text(b->file) && a->line < b->line;
  }
  return false;
}

bool read_by_one_helper(const Model *model, uint32_t start_stack, uint32_t stop_stack) {
  const ResolvedStack start = *trace_resolve(model->trace, start_stack);
  return start.innermost_site == trace_resolve(model->trace, stop_stack)->innermost_site &&
         !(start.traits.flags & (TRAIT_TIMING | TRAIT_THROUGH_LIBRARY));
}
