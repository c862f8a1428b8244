// Resolves each stack once: to the user's line, the library's line under it, the operator and the toolkit.
#include "analyzer/software/operators.h"
#include "analyzer/software/traits.h"
#include "analyzer/trace/internal.h"
#include "analyzer/util/hash.h"

static uint32_t intern_site(Stacks *stacks, const Frame *frame) {
  // Equal names have equal pointers.
  bool has_line = frame->file && (frame->line || frame->python);
  uint64_t place[] = {(uintptr_t)(has_line ? frame->file : frame->binary),
                      has_line ? frame->line : frame->address};
  int64_t *site = map_slot(&stacks->site_ids, XXH3_64bits(place, sizeof place));
  if (!*site) {
    // Each has its own block, since callers keep pointers to it.
    Frame *kept = allocate(1, sizeof *kept);
    *kept = *frame;
    ARRAY_PUSH(stacks->sites, kept);
    *site = (int64_t)stacks->sites.count;
  }
  return (uint32_t)*site;
}

// The interpreter's own frames vary from turn to turn of a loop, and a library's native ones under a Python
// line say nothing of the program's course. The latter only tell one line's calls apart.
static void add_path(Stacks *stacks, size_t count, ResolvedStack *resolved) {
  resolved->path = (uint32_t)stacks->paths.count;
  for (const Frame *frame = stacks->scratch + count; frame-- > stacks->scratch;) {
    if (frame->python || frame->origin == ORIGIN_USER)
      ARRAY_PUSH(stacks->paths, intern_site(stacks, frame));
    else if (frame->origin == ORIGIN_LIBRARY)
      resolved->leaf = (uint32_t)hash_mix(resolved->leaf, frame->address);
  }
  resolved->path_length = (uint32_t)stacks->paths.count - resolved->path;
}

static ResolvedStack resolve(Trace *trace, uint32_t stack_id) {
  helpers_find(trace);
  Stacks *stacks = stacks_of(trace);
  const Frame *frames = stacks->scratch;
  size_t count = stacks_load(stacks, stack_id);
  ResolvedStack resolved = {.foreign = true, .traits = frames_traits(frames, count)};
  if (!count) return resolved;
  size_t blamed = blame_frame(frames, count, &resolved.foreign), library = library_frame(frames, blamed);
  // A library's code on a framework's own thread works for the user's line that waits for that thread.
  bool is_borrowed =
      (resolved.traits.flags & TRAIT_WORKER) && frames[blamed].origin != ORIGIN_USER && !resolved.foreign;
  resolved.foreign |= is_borrowed;
  resolved.innermost_site = intern_site(stacks, &frames[blamed]);
  size_t caller = blamed;
  while (caller < count && is_thin_helper(stacks, stack_id, &frames[caller]))
    caller = users_caller(frames, count, caller);
  if (caller != blamed && caller < count) {
    library = blamed;
    blamed = caller;
  }
  resolved.site = intern_site(stacks, &frames[blamed]);
  if (library != blamed || is_borrowed) resolved.library_site = intern_site(stacks, &frames[library]);
  OperatorName name = operator_of_frames(frames, frames[blamed].python ? blamed : count);
  if (*name.text) resolved.operator_name = strings_add(&trace->strings, name.text);
  if (operator_converts_layout(name.text)) resolved.traits.flags |= TRAIT_CONVERTS_LAYOUT;
  add_path(stacks, count, &resolved);
  return resolved;
}

const ResolvedStack *trace_resolve(Trace *trace, uint32_t stack_id) {
  Stacks *stacks = &trace->stacks;
  const int64_t *known = map_find(&stacks->resolved_by_id, stack_id);
  if (known) return &stacks->resolved.items[*known];
  ResolvedStack resolved = resolve(trace, stack_id);
  *map_slot(&stacks->resolved_by_id, stack_id) = (int64_t)stacks->resolved.count;
  ARRAY_PUSH(stacks->resolved, resolved);
  stacks->traits |= resolved.traits.flags;
  return &stacks->resolved.items[stacks->resolved.count - 1];
}

unsigned trace_traits(const Trace *trace) { return trace->stacks.traits; }

const uint32_t *trace_paths(const Trace *trace) { return trace->stacks.paths.items; }

const Frame *trace_site_frame(Trace *trace, uint32_t site) {
  return site && site <= trace->stacks.sites.count ? trace->stacks.sites.items[site - 1] : NULL;
}
