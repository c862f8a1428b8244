// Decides which builds a better program would not make, and why.

#include "analyzer/rules/slow_jit/classify.h"
#include "analyzer/findings/rule.h"
#include "analyzer/model/images.h"

enum {
  LEAST_REPEATS = 3,
  MANY_VARIANTS = 8,  // more than the few sizes that a program prepares on purpose
};

// Builds of one family.
typedef struct {
  uint32_t first, last;  // calls
  uint32_t last_compile;
  size_t variants;  // builds after the first whose input is new
  bool in_use;      // its tuning is over
  Tally tally;
} Family;

// Whether the GPU was given real work between two calls, and not only an autotuner's trials.
static bool works_between(const Model *model, uint32_t first, uint32_t last) {
  for (uint32_t call = first + 1; call < last; call++)
    if (op_is_work(&model->ops.items[model->calls.items[call].op]) &&
        !(call_traits(model, call).flags & (TRAIT_TUNING | TRAIT_COMPILING)))
      return true;
  return false;
}

// `has_kin` says that some line, this one or a warm-up's, has built a variant before.
static void join_family(const Model *model, Family *family, Build *build, bool has_kin) {
  if (!family->first) family->first = family->last = build->first;
  if (has_kin || family->first != build->first) {
    bool on_trial = build->traits.flags & (TRAIT_TUNING | TRAIT_COMPILING);
    family->in_use = family->in_use || !on_trial || works_between(model, family->last, build->first);
    family->variants += family->in_use;
    if (family->in_use) build->cause = JIT_CONSTANT_DIFFERS;
  }
  build->earlier = family->last_compile;
  tally_add(&family->tally, model, build->last);
  family->last = build->last;
  family->last_compile = build->compile;
}

static bool writes_its_kernels(const Build *build) {
  return build->traits.toolkit == TOOLKIT_JAX || build->traits.toolkit == TOOLKIT_INDUCTOR;
}

static bool is_start_up(const Model *model, Family *family, const Build *build) {
  if (family->variants < LEAST_REPEATS) return true;
  // Frameworks that write the kernels make a variant for each layer's shape.

  bool expected = family->variants < MANY_VARIANTS || writes_its_kernels(build) ||
                  (build->traits.flags & TRAIT_TUNING) || build->traits.library;
  return expected && !tally_recurs(model, &family->tally);
}

// Host time before a load is a compile only on evidence: a known compiler, or a repetition.
static JitCause cause_of_first_build(const Build *build) {
  bool guessed = build->compiler == COMPILER_HOST && build->traits.toolkit < TOOLKIT_JAX;
  return build->compiler == COMPILER_NONE || guessed ? JIT_CAUSES : JIT_COLD_START;
}

static void classify_variants(const Model *model, Builds *builds) {
  Family *families = allocate(builds->count, sizeof *families);
  Map index_by_key = {0}, kin_seen = {0};
  for (size_t i = 0; i < builds->count; i++) {
    Build *build = &builds->items[i];
    if (build->cause != JIT_CAUSES || build->compiler <= COMPILER_DRIVER) continue;
    int64_t *index = map_slot(&index_by_key, build->family);
    if (!*index) *index = (int64_t)index_by_key.count;
    join_family(model, &families[*index - 1], build, build->kin && (*map_slot(&kin_seen, build->kin))++);
  }
  for (size_t i = 0; i < builds->count; i++) {
    Build *build = &builds->items[i];
    if (build->cause == JIT_CONSTANT_DIFFERS &&
        is_start_up(model, &families[*map_slot(&index_by_key, build->family) - 1], build))
      build->cause = JIT_CAUSES;
  }
  map_free(&index_by_key);
  map_free(&kin_seen);
  free(families);
}

// Different functions can come out as the same generated code, so those count as copies only at one line.
static uint64_t repeat_key(const Build *build) {
  return writes_its_kernels(build) ? build->identity ^ build->family : build->identity;
}

static void classify_repeats(const Model *model, Builds *builds) {
  Map copies = {0}, seen = {0};
  size_t probes = 0;
  for (size_t i = 0; i < builds->count; i++) {
    ++*map_slot(&copies, repeat_key(&builds->items[i]));
    probes += builds->items[i].missed_header;
  }
  for (size_t i = 0; i < builds->count; i++) {
    Build *build = &builds->items[i];
    bool again =
        (*map_slot(&seen, build->identity))++ && *map_slot(&copies, repeat_key(build)) >= LEAST_REPEATS;
    // Libraries load the same code for several users.
    bool by_chance =
        build->compiler == COMPILER_NONE && (build->traits.flags & (TRAIT_THROUGH_LIBRARY | TRAIT_RUNTIME));
    if (build->missed_header && probes >= LEAST_REPEATS)
      build->cause = JIT_HEADER_PROBING;
    else if (again && !by_chance)
      build->cause =
          build->compiler == COMPILER_DRIVER && driver_cache_is_off(model) ? JIT_CACHE_OFF : JIT_SAME_SOURCE;
  }
  map_free(&copies);
  map_free(&seen);
}

// The user has no say in what a library builds twice while it warms up.
static void excuse_warm_up_repeats(const Model *model, Builds *builds) {
  Indexes repeats = {0};
  Tally tally = {0};
  for (size_t i = 0; i < builds->count; i++) {
    const Build *build = &builds->items[i];
    if (build->cause == JIT_CAUSES || build_is_plan(build) ||
        !(build->traits.library || writes_its_kernels(build)))
      continue;
    ARRAY_PUSH(repeats, i);
    tally_add(&tally, model, build->last);
  }
  if (!tally_recurs(model, &tally))
    for (size_t i = 0; i < repeats.count; i++) builds->items[repeats.items[i]].cause = JIT_CAUSES;
  free(repeats.items);
}

// PTX that the program ships is a fault where loading it goes on through the run; a fatbin that was built
// for other GPUs always is.
static void classify_shipped_code(const Model *model, Builds *builds) {
  Tally tally = {0};
  for (size_t i = 0; i < builds->count; i++) {
    const Build *build = &builds->items[i];
    if (build->cause != JIT_CAUSES || build->compiler != COMPILER_DRIVER) continue;
    tally_add(&tally, model, build->last);
  }
  bool habit = tally.count >= MANY_VARIANTS || tally_recurs(model, &tally);
  for (size_t i = 0; i < builds->count; i++) {
    Build *build = &builds->items[i];
    if (build->cause == JIT_CAUSES && build->compiler == COMPILER_DRIVER && (habit || build->lacks_binary))
      build->cause = JIT_NO_BINARY;
  }
}

// A framework that compiles whole functions has done so once when its line has run once.
static void classify_recompiles(const Model *model, Builds *builds) {
  Map first_turns = {0};  // by line
  for (Build *build = builds->items; build < ARRAY_END(*builds); build++) {
    if (!writes_its_kernels(build) || build->compiler <= COMPILER_DRIVER || build_is_plan(build)) continue;
    int64_t turn = model_turn_of(model, build->first),
            *first = map_slot(&first_turns, call_site(model, build->first));
    if (!*first) *first = 1 + turn;
    // JAX compiles for each shape in any case, so a warm-up for a few is the best that a program can do.
    bool is_needed = build->traits.toolkit == TOOLKIT_JAX && !model->calls.items[build->first].step;
    if (build->cause == JIT_CAUSES && !is_needed && turn > 1 && turn >= *first) build->cause = JIT_RECOMPILE;
  }
  map_free(&first_turns);
}

void builds_classify(const Model *model, Builds *builds) {
  classify_repeats(model, builds);
  excuse_warm_up_repeats(model, builds);
  classify_variants(model, builds);
  classify_recompiles(model, builds);
  classify_shipped_code(model, builds);
  for (size_t i = 0; i < builds->count; i++) {
    Build *build = &builds->items[i];
    if (build->cause == JIT_CAUSES) build->cause = cause_of_first_build(build);
    // What a library compiles for a plan is the plan's cost.
    if ((build->traits.flags & TRAIT_HANDLE_LIFETIME) || build_is_plan(build)) build->cause = JIT_CAUSES;
  }
}
