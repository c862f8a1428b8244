// Time spent compiling GPU code while the program runs.
#include "analyzer/findings/rule.h"
#include "analyzer/model/caches.h"
#include "analyzer/rules/slow_jit/classify.h"
#include "analyzer/rules/slow_jit/plans.h"
#include "analyzer/rules/slow_jit/wording.h"

// Compiling each kernel once is start-up until it takes this long.
#define LONG_COLD_START (2 * SECOND)
// What is left of loading a module that needs no compiling.
#define PLAIN_LOAD (100 * MICROSECOND)

typedef struct {
  const Model *model;
  Finding *finding;
  Map dropped_images;
  int64_t usual_ns;  // of one build
  JitTotals totals;
} Fix;

static bool is_avoided(JitCause cause) { return cause != JIT_NO_BINARY && cause != JIT_COLD_START; }

static void fix_call(const Fix *fix, const Build *build, const Stage *stage, bool starts_compiler) {
  CallKind kind = fix->model->calls.items[stage->call].kind;
  bool loads = kind == KIND_MODULE_LOAD || kind == KIND_MODULE_LOOKUP;
  if (starts_compiler) {
    // The first compile also starts the compiler and the driver, which some compile must.
    edit_shorten_call(&fix->finding->edits, stage->call, earlier(stage->ns, fix->usual_ns));
  } else if (kind == KIND_COMPILE || (loads && is_avoided(build->cause)) || stage->is_compilers_own) {
    finding_drop_call(fix->finding, stage->call);
  } else {
    edit_call_cost(&fix->finding->edits, stage->call, PLAIN_LOAD);
  }
  finding_claim_call(fix->finding, stage->call);
}

static void add_build(Fix *fix, const Build *build, uint32_t first_compile) {
  const Model *model = fix->model;
  int64_t end = model->calls.items[build->last].end;
  uint32_t turn = model_turn_of(model, build->first);
  if (!fix->totals.turns) fix->totals.first_turn = turn;
  fix->totals.turns += turn != fix->totals.last_turn || !fix->totals.turns;
  fix->totals.last_turn = turn;
  finding_add_at(fix->finding, build->last,
                 model->calls.items[build->compile ? build->compile : build->first].blamed_stack,
                 (Interval){later(model->start, end - build->ns), end});
  for (size_t i = 0; i < build->stages.count; i++) {
    const Stage *stage = &build->stages.items[i];
    bool loads = !stage->is_gap && model->calls.items[stage->call].kind == KIND_MODULE_LOAD;
    fix->totals.modules += loads;
    fix->totals.trial_modules +=
        loads && model->calls.items[stage->call].thread != model->calls.items[build->first].thread;
    if (stage->is_gap)
      finding_drop_gap(fix->finding, stage->call, stage->ns);
    else
      fix_call(fix, build, stage, stage->call == first_compile && is_avoided(build->cause));
  }
  if (build->image && is_avoided(build->cause)) map_slot(&fix->dropped_images, build->image);
}

static void drop_unloads(const Fix *fix) {
  const Model *model = fix->model;
  if (!fix->dropped_images.count || !model->kind_counts[KIND_MODULE_UNLOAD]) return;
  for (uint32_t call = 1; call < model->calls.count; call++)
    if (model->calls.items[call].kind == KIND_MODULE_UNLOAD &&
        map_find(&fix->dropped_images, model->calls.items[call].object))
      finding_drop_call(fix->finding, call);
}

// Loads that compile nothing are not mixed with compiles.
static bool counts(const Model *model, const Build *build, JitCause cause, bool compiles) {
  return build->cause == cause && (build->compiler != COMPILER_NONE) == compiles &&
         call_in_scope(&model->calls.items[build->first]);
}

static uint32_t first_compile_of(const Builds *builds) {
  for (size_t i = 0; i < builds->count; i++)
    if (builds->items[i].compile) return builds->items[i].compile;
  return 0;
}

// First compiles are start-up if they are short, or no cache is left to turn on. So are a few short
// recompiles.
static bool is_start_up(const Model *model, const Finding *finding, const Build *example, int64_t total_ns) {
  if (example->cause == JIT_RECOMPILE) return total_ns < LONG_COLD_START && !finding_recurs(finding);
  return example->cause == JIT_COLD_START &&
         (total_ns < LONG_COLD_START || example->traits.library ||
          cache_state(model, toolkit_software(example->traits.toolkit)) == CACHE_ON);
}

static void report(Analysis *analysis, const Model *model, const Builds *builds, JitCause cause,
                   bool compiles) {
  Durations durations = {0};
  const Build *longest = NULL;
  int64_t total_ns = 0;
  for (const Build *build = builds->items; build < ARRAY_END(*builds); build++) {
    if (!counts(model, build, cause, compiles)) continue;
    ARRAY_PUSH(durations, build->ns);
    total_ns += build->ns;
    if (!longest || build->ns > longest->ns) longest = build;
  }
  if (!longest) return;

  Fix fix = {model, finding_start(analysis, jit_cause_name(cause)), .usual_ns = median_of(&durations),
             .totals = {.builds = durations.count, .ns = total_ns}};
  uint32_t first_compile = first_compile_of(builds);
  for (const Build *build = builds->items; build < ARRAY_END(*builds); build++)
    if (counts(model, build, cause, compiles)) add_build(&fix, build, first_compile);
  drop_unloads(&fix);
  if (is_start_up(model, fix.finding, longest, total_ns)) fix.finding->weighing = WEIGH_START_UP;
  if (cause == JIT_RECOMPILE) fix.finding->former_cause = jit_cause_name(JIT_COLD_START);
  jit_describe(fix.finding, model, longest, &fix.totals);
  finding_relate_other_sites(fix.finding, compiles ? "also compiled here" : "also loaded here");
  picture_timeline(fix.finding, "Compiles, and the GPU waiting for them");
  finding_submit(fix.finding);
  map_free(&fix.dropped_images);
  free(durations.items);
}

static void run(Analysis *analysis, const Model *model) {
  Builds builds = builds_collect(model);
  builds_classify(model, &builds);
  find_replanning(analysis, model, &builds);
  for (JitCause cause = 0; builds.count && cause < JIT_CAUSES; cause++)
    report(analysis, model, &builds, cause, true);
  if (builds.count) report(analysis, model, &builds, JIT_SAME_SOURCE, false);
  builds_free(&builds);
}

const Rule slow_jit_rule = {.name = "slow-jit", .run = run};
