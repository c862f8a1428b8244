#include "analyzer/rules/misleading_timer/lost_reads.h"

#include "analyzer/model/search.h"

enum { MOST_READS_IN_STEP = 16 };

// A thread's reads are recorded from its first CUDA call on, which may be made inside a timer.
static bool begins_with_work(const Model *model, uint32_t thread) {
  const Indexes *calls = &model->threads.items[thread].calls;
  for (size_t i = 0; i < calls->count; i++) {
    if (call_site(model, calls->items[i]) != call_site(model, calls->items[0])) break;
    if (op_is_work(&model->ops.items[model->calls.items[calls->items[i]].op])) return true;
  }
  return false;
}

static void mark_losses(const Model *model, const ClockReads *recorded, Reads *reads) {
  Read *all = reads->reads.items;
  for (size_t i = 0; i < reads->reads.count; i++) {
    bool is_first = !i || all[i - 1].thread != all[i].thread;
    all[i].follows_loss = model_pauses_between(model, is_first ? 0 : all[i - 1].time, all[i].time) ||
                          (is_first && begins_with_work(model, all[i].thread));
  }
  // Where many reads lie between two calls, the later ones have no stack.
  for (size_t i = 0; i < recorded->count; i++) {
    if (recorded->items[i].stack) continue;
    uint32_t thread = recorded->items[i].thread;
    int64_t time = recorded->items[i].time;
    size_t next;
    FIRST_NOT(next, reads->reads.count,
              all[at].thread != thread ? all[at].thread < thread : all[at].time < time);
    if (next < reads->reads.count && all[next].thread == thread) all[next].follows_loss = true;
  }
}

static bool read_about_as_often(const Place *a, const Place *b) {
  return a->count > 1 && b->count > 1 && 2 * a->count <= 3 * b->count && 2 * b->count <= 3 * a->count;
}

// How many reads from `from` on end a step: the next step begins above them, at a place that this one lacks.
// `last_read` has 1 + the index of each place's latest read before `from`, or 0.
static size_t partial_step(const Model *model, const Reads *reads, const size_t *last_read, size_t from) {
  const Read *all = reads->reads.items;
  const Place *first = &reads->places.items[all[from].place];
  for (size_t i = from + 1; i < reads->reads.count && i < from + MOST_READS_IN_STEP; i++) {
    const Place *place = &reads->places.items[all[i].place];
    if (all[i].thread != all[from].thread || place == first) break;
    if (read_about_as_often(place, first) && last_read[all[i].place] <= last_read[all[from].place] &&
        stands_above(model, place->stack, first->stack))
      return i - from;
  }
  return 0;
}

void drop_partial_steps(const Model *model, const ClockReads *recorded, Reads *reads) {
  if (!reads->reads.count) return;
  mark_losses(model, recorded, reads);
  size_t *last_read = allocate(reads->places.count, sizeof *last_read), kept = 0, drop_until = 0;
  for (size_t i = 0; i < reads->reads.count; i++) {
    Read read = reads->reads.items[i];
    if (read.follows_loss && i >= drop_until) drop_until = i + partial_step(model, reads, last_read, i);
    last_read[read.place] = i + 1;
    if (i >= drop_until) reads->reads.items[kept++] = read;
  }
  reads->reads.count = kept;
  free(last_read);
}
