#include "analyzer/model/course.h"

#include "analyzer/util/hash.h"

// Sites never have this bit.
static const uint32_t NO_SITE = UINT32_C(1) << 31;

// Polls, events that a collector destroys and the insides of compilers come at no fixed place of a step.
static bool shows_course(const Model *model, uint32_t index) {
  const Call *call = &model->calls.items[index];
  switch (call->kind) {
    case KIND_OTHER:
    case KIND_INIT:
    case KIND_PROFILER:
    case KIND_STREAM_QUERY:
    case KIND_EVENT_QUERY:
    case KIND_EVENT_CREATE:
    case KIND_EVENT_DESTROY:
    case KIND_MODULE_LOOKUP:
      return false;
    default:
      return call_in_scope(call) && call->stack == call->blamed_stack && !(call->marks & MARK_NESTED) &&
             !(call_traits(model, index).flags & (TRAIT_WORKER | TRAIT_TUNING | TRAIT_COMPILING));
  }
}

// Light mode takes few stacks, so there the kernels alone show the course.
static uint32_t intern_symbol(Course *course, Map *numbers, uint32_t index) {
  const Model *model = course->model;
  const Call *call = &model->calls.items[index];
  uint32_t stack = model->mode == MODE_LIGHT ? 0 : call->stack;
  uint32_t kernel =
      call->kind == KIND_LAUNCH ? model_function(model, call_shape(model, index)->function)->twin : 0;
  int64_t *number = map_slot(numbers, ((uint64_t)stack << 32) + (uint64_t)kernel * KIND_COUNT + call->kind);
  if (*number) return (uint32_t)*number - 1;
  const ResolvedStack *resolved = trace_resolve(model->trace, stack);
  uint32_t leaf = (uint32_t)hash_mix(stack ? resolved->leaf : kernel, call->kind);
  ARRAY_PUSH(course->known,
             (Symbol){resolved->path, resolved->path_length, leaf | NO_SITE, kernel | NO_SITE});
  *number = (int64_t)course->known.count;
  return (uint32_t)*number - 1;
}

static uint8_t flags_of(const Model *model, uint32_t index, bool trains) {
  const Call *call = &model->calls.items[index];
  unsigned traits = trains ? stack_traits(model, call->blamed_stack).flags : 0;
  bool downloads = call->kind == KIND_COPY && memory_is_on_host(call_destination_memory(call));
  return (op_is_work(&model->ops.items[call->op]) ? DOES_WORK : 0) | (downloads ? DOWNLOADS : 0) |
         (downloads || call_uploads(call) || is_sync(call->kind) ? MEETS_HOST : 0) |
         (traits & TRAIT_BACKWARD ? RUNS_BACKWARD : 0) | (traits & TRAIT_OPTIMIZER ? RUNS_OPTIMIZER : 0);
}

static void add_load(const Model *model, uint32_t index, Load *load) {
  const Op *op = &model->ops.items[model->calls.items[index].op];
  if (!op_computes(op)) return;
  load->launches += op->kind == OP_GRAPH ? (double)later(1, call_graph(model, index)->node_count) : 1;
  load->time += (double)op_duration(op);
}

// Gives each thread its stretch of positions, and returns where each begins.
static uint32_t *place_threads(Course *course, uint8_t *shown) {
  const Model *model = course->model;
  uint32_t *next = allocate(model->threads.count + 1, sizeof *next);
  for (uint32_t index = 1; index < model->calls.count; index++)
    next[model->calls.items[index].thread + 1] += shown[index] = shows_course(model, index);
  for (size_t thread = 1; thread <= model->threads.count; thread++) next[thread] += next[thread - 1];
  course->count = next[model->threads.count];
  return next;
}

static void link_neighbours(Course *course) {
  const Model *model = course->model;
  for (uint32_t at = 0; at < course->count; at++) {
    course->load_before[at + 1].launches += course->load_before[at].launches;
    course->load_before[at + 1].time += course->load_before[at].time;
    const Call *call = &model->calls.items[course->calls[at]],
               *before = &model->calls.items[at ? course->calls[at - 1] : 0];
    if (!at || call->thread != before->thread || model_pauses_between(model, before->start, call->start))
      ARRAY_PUSH(course->threads, (Stretch){at, at});
    else
      course->shared[at] = (uint16_t)course_shared(course, at - 1, at);
    course->threads.items[course->threads.count - 1].end++;
  }
}

Course course_new(const Model *model) {
  Course course = {.model = model};
  uint8_t *shown = allocate(model->calls.count, 1);
  uint32_t *next = place_threads(&course, shown);
  course.calls = allocate(course.count + 1, sizeof *course.calls);
  course.symbols = allocate(course.count + 1, sizeof *course.symbols);
  course.shared = allocate(course.count + 1, sizeof *course.shared);
  course.flags = allocate(course.count + 1, sizeof *course.flags);
  course.load_before = allocate(course.count + 1, sizeof *course.load_before);
  bool trains = trace_traits(model->trace) & (TRAIT_BACKWARD | TRAIT_OPTIMIZER);
  Map numbers = {0};
  int64_t last = -1;
  for (uint32_t index = 1; index < model->calls.count; index++) {
    const Call *call = &model->calls.items[index];
    if (shown[index]) {
      last = next[call->thread]++;
      course.calls[last] = index;
      course.symbols[last] = intern_symbol(&course, &numbers, index);
      course.flags[last] = flags_of(model, index, trains);
    } else if (last < 0 || !call_in_scope(call) || !call_is_delegated(model, index)) {
      continue;
    } else {
      course.flags[last] |= flags_of(model, index, trains) & (DOES_WORK | RUNS_BACKWARD);
    }
    add_load(model, index, &course.load_before[last + 1]);
  }
  link_neighbours(&course);
  map_free(&numbers);
  free(next);
  free(shown);
  return course;
}

void course_free(Course *course) {
  void *arrays[] = {course->calls,       course->symbols,     course->shared,       course->flags,
                    course->load_before, course->known.items, course->threads.items};
  for (size_t i = 0; i < COUNT_OF(arrays); i++) free(arrays[i]);
}

unsigned course_sites(const Course *course, uint32_t position) {
  // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): every position has a symbol
  return course->known.items[course->symbols[position]].length;
}

uint32_t course_place(const Course *course, uint32_t position, unsigned depth) {
  const Symbol *symbol = &course->known.items[course->symbols[position]];
  // The paths move whenever another stack is resolved.
  if (depth < symbol->length) return trace_paths(course->model->trace)[symbol->path + depth];
  return depth == symbol->length ? symbol->leaf : symbol->kernel;
}

unsigned course_shared(const Course *course, uint32_t position, uint32_t other) {
  unsigned length = course_sites(course, position) + 2, depth = 0;
  if (course->symbols[position] == course->symbols[other]) return length;
  const Symbol *a = &course->known.items[course->symbols[position]],
               *b = &course->known.items[course->symbols[other]];
  const uint32_t *paths = trace_paths(course->model->trace);
  while (depth < a->length && depth < b->length && paths[a->path + depth] == paths[b->path + depth]) depth++;
  while (depth < length && course_place(course, position, depth) == course_place(course, other, depth))
    depth++;
  return depth;
}
