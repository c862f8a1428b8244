#include "analyzer/rules/slow_jit/builds.h"

#include <string.h>

#include "analyzer/rules/slow_jit/images.h"
#include "analyzer/rules/support/hash.h"
#include "analyzer/rules/support/lookup.h"

// No compiler is faster than these: the driver's, and one that must start from source code.
#define LEAST_DRIVER_JIT (2 * MILLISECOND)
#define LEAST_HOST_COMPILE (5 * MILLISECOND)

typedef struct {
  const Model *model;
  TraitCache *traits;
  Images images;
  sqlite3_stmt *compile_row;
  Builds builds;
  size_t *open;       // for each thread, 1 + the index of the build that it may still add to
  uint32_t *covered;  // for each thread, the last call that is in a build
  Map launched;       // images
} Collector;

// Toolkits that compile in their own process memory, where no hook sees it.
static bool has_own_compiler(Traits traits) { return traits.toolkit >= TOOLKIT_JAX; }

static void add_stage(Build *build, Stage stage) {
  if (stage.ns <= 0) return;
  ARRAY_PUSH(build->stages, stage);
  build->ns += stage.ns;
}

// The host time before a call, less the waits that cannot be a compiler's own.
static int64_t compiling_in_gap(const Model *model, uint32_t call, uint32_t site) {
  int64_t ns = length_of(call_gap(model, call));
  size_t count;
  const Wait *waits = call_waits(model, call, &count);
  for (const Wait *wait = waits; wait < waits + count; wait++)
    if (wait->outside || wait->woken || trace_site(model->trace, wait->stack) != site)
      ns -= wait->end - wait->start;
  return ns;
}

static bool ends_the_search(Collector *collector, uint32_t index) {
  const Call *call = &collector->model->calls.items[index];
  if (index <= collector->covered[call->thread]) return true;
  if (call_traits(collector->traits, index).flags & TRAIT_COMPILING) return false;
  return call->kind == KIND_LAUNCH || call->kind == KIND_GRAPH_LAUNCH || (call->marks & MARK_WAITS);
}

// A known compiler may upload arguments or time candidates between compiling and loading, so the search
// goes back over such calls. For an unknown one only the last gap counts.
static void add_host_compile(Collector *collector, Build *build) {
  const Model *model = collector->model;
  uint32_t site = call_site(model, build->first);
  int64_t before = build->ns;
  for (uint32_t call = build->first;;) {
    int64_t ns = compiling_in_gap(model, call, site);
    bool inside = call != build->first && (call_traits(collector->traits, call).flags & TRAIT_COMPILING);
    if (inside) add_stage(build, (Stage){call, false, call_cost_ns(model, call)});
    if (inside || ns >= LEAST_HOST_COMPILE) add_stage(build, (Stage){call, true, ns});
    call = model->calls.items[call].previous;
    if (!call || !has_own_compiler(build->traits) || ends_the_search(collector, call) ||
        call_site(model, call) != site)
      break;
  }
  if (build->ns - before >= LEAST_HOST_COMPILE) build->compiler = COMPILER_HOST;
}

// Lazy loading and imports also end in module loads, but of fatbins, or through the runtime.
static bool may_follow_host_compile(const Collector *collector, const Build *build) {
  CallKind kind = collector->model->calls.items[build->first].kind;
  if (build->traits.flags & TRAIT_IMPORTING) return (build->traits.flags & TRAIT_COMPILING) != 0;
  if (kind == KIND_COMPILE) return has_own_compiler(build->traits);
  const Image *image = images_find(&collector->images, build->image);
  return kind == KIND_MODULE_LOAD && (image->is_ptx || image->is_cubin) && !build->traits.library &&
         !(build->traits.flags & TRAIT_RUNTIME);
}

static Build *start_build(Collector *collector, uint32_t call) {
  const Model *model = collector->model;
  Build build = {.first = call, .traits = call_traits(collector->traits, call), .cause = JIT_CAUSES};
  build.image = images_id_of_call(&collector->images, model, call);
  if (may_follow_host_compile(collector, &build)) add_host_compile(collector, &build);
  ARRAY_PUSH(collector->builds, build);
  collector->open[model->calls.items[call].thread] = collector->builds.count;
  return &collector->builds.items[collector->builds.count - 1];
}

static Build *open_build(const Collector *collector, uint32_t call) {
  size_t open = collector->open[collector->model->calls.items[call].thread];
  return open ? &collector->builds.items[open - 1] : NULL;
}

static void add_call(Collector *collector, Build *build, uint32_t call, Compiler compiler) {
  const Model *model = collector->model;
  const Call *made = &model->calls.items[call];
  // Between two stages lies the toolkit's own work, or next to nothing.
  if (build->last && made->previous == build->last && call_site(model, call) == call_site(model, build->last))
    add_stage(build, (Stage){call, true, compiling_in_gap(model, call, call_site(model, call))});
  add_stage(build, (Stage){call, false, call_cost_ns(model, call)});
  if (compiler > build->compiler) build->compiler = compiler;
  build->last = collector->covered[made->thread] = call;
}

static void add_compile(Collector *collector, uint32_t call) {
  const Model *model = collector->model;
  const Call *made = &model->calls.items[call];
  sqlite3_stmt *row = collector->compile_row;
  if (!lookup_find(row, (int64_t)call_extra(model, made)->id)) return;
  bool is_nvrtc = strcmp(lookup_text(row, 0), "nvrtc") == 0;
  Build *build = open_build(collector, call);
  if (!build || is_nvrtc || build->loaded || build->failed) build = start_build(collector, call);
  add_call(collector, build, call, is_nvrtc ? COMPILER_NVRTC : COMPILER_LINKER);
  build->failed = made->marks & MARK_FAILED;
  build->missed_header = build->failed && strstr(lookup_text(row, 5), "open source file");
  build->identity = hash_mix(build->identity ^ hash_text(lookup_text(row, 4)),
                             hash_mix(sqlite3_column_int64(row, 1), sqlite3_column_int64(row, 3)));
  if (!build->compile) build->compile = call;
  if (is_nvrtc)
    build->family = hash_mix(sqlite3_column_int64(row, 2), hash_text_without_numbers(lookup_text(row, 4)));
}

// Without CUPTI's records, a slow call about an image with no machine code is taken for a compile.
static bool driver_compiles(Collector *collector, uint32_t call) {
  const Model *model = collector->model;
  const Images *images = &collector->images;
  const Call *made = &model->calls.items[call];
  if (map_find(&images->jit_ns_by_call, call)) return true;
  if (!images->any_needs_jit) return false;
  uint32_t id = images_id_of_call(images, model, call);
  const Image *image = images_find(images, id);
  if (!image->is_ptx && !image->lacks_binary) return false;
  if (made->kind == KIND_LAUNCH && (*map_slot(&collector->launched, id))++) return false;
  return call_cost_ns(model, call) >= LEAST_DRIVER_JIT && !map_find(&images->cache_hits, call);
}

static void add_module_call(Collector *collector, uint32_t call) {
  const Model *model = collector->model;
  CallKind kind = model->calls.items[call].kind;
  bool compiles = driver_compiles(collector, call);
  if (kind != KIND_MODULE_LOAD && kind != KIND_MODULE_LOOKUP && !compiles) return;
  uint32_t id = images_id_of_call(&collector->images, model, call);
  Build *build = open_build(collector, call);
  bool continues =
      build && !build->failed && (kind == KIND_MODULE_LOAD ? !build->loaded : !id || id == build->image);
  if (!continues && kind != KIND_MODULE_LOAD && !compiles) return;
  if (!continues) build = start_build(collector, call);
  add_call(collector, build, call, compiles ? COMPILER_DRIVER : COMPILER_NONE);
  build->loaded = true;
  if (id) build->image = id;
  const Image *image = images_find(&collector->images, build->image);
  build->lacks_binary |= compiles && !image->is_ptx && !build->compile;
}

static void finish(const Collector *collector, Build *build) {
  const Model *model = collector->model;
  const Image *image = images_find(&collector->images, build->image);
  if (!build->compile) build->identity = image->hash ? image->hash : hash_mix(build->first, 0);
  // Each context needs its own copy.
  uint32_t context = model->streams.items[model->calls.items[build->last].stream].context;
  build->identity = hash_mix(build->identity, build->loaded ? context : 0);
  // Compilers that name the kernels themselves number the different ones.
  bool numbered = build->traits.toolkit == TOOLKIT_JAX || build->traits.toolkit == TOOLKIT_INDUCTOR;
  if (!build->family) build->family = numbered ? image->kernel_name : image->kernel_skeleton;
  build->family = hash_mix(hash_mix(build->family, context), call_site(model, build->first));
}

Builds builds_collect(TraitCache *traits) {
  const Model *model = traits->model;
  Collector collector = {.model = model, .traits = traits, .images = images_load(model)};
  collector.open = allocate(model->threads.count, sizeof *collector.open);
  collector.covered = allocate(model->threads.count, sizeof *collector.covered);
  collector.compile_row = lookup_prepare(model,
                                         "SELECT compiler, source_hash, skeleton_hash, inputs_hash, options,"
                                         " log FROM compile_log WHERE call_id = ?");
  for (uint32_t index = 1; index < model->calls.count; index++) {
    const Call *call = &model->calls.items[index];
    if (call->kind == KIND_COMPILE)
      add_compile(&collector, index);
    else if (!(call->marks & MARK_FAILED))
      add_module_call(&collector, index);
    if (op_is_work(&model->ops.items[call->op])) collector.open[call->thread] = 0;
  }
  for (size_t i = 0; i < collector.builds.count; i++) finish(&collector, &collector.builds.items[i]);
  sqlite3_finalize(collector.compile_row);
  images_free(&collector.images);
  map_free(&collector.launched);
  free(collector.open);
  free(collector.covered);
  return collector.builds;
}

void builds_free(Builds *builds) {
  for (size_t i = 0; i < builds->count; i++) free(builds->items[i].stages.items);
  free(builds->items);
}
