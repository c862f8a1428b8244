#include "analyzer/model/builds.h"

#include "analyzer/model/compiles.h"
#include "analyzer/model/images.h"
#include "analyzer/util/hash.h"

// No compiler is faster than these: the driver's, and one that must start from source code.
#define LEAST_DRIVER_JIT (2 * MILLISECOND)
#define LEAST_HOST_COMPILE (5 * MILLISECOND)

typedef struct {
  const Model *model;
  Images images;
  Builds builds;
  size_t *open;          // for each thread, 1 + the index of the build that it may still add to
  uint32_t *covered;     // for each thread, the last call that is in a build
  Map launched;          // images
  Intervals delegating;  // when a compiler waited for threads of its own
} Collector;

// Toolkits that compile in their own process memory, where no hook sees it.
static bool has_own_compiler(Traits traits) { return traits.toolkit >= TOOLKIT_JAX; }

static void add_stage(Build *build, Stage stage) {
  if (stage.ns <= 0) return;
  ARRAY_PUSH(build->stages, stage);
  build->ns += stage.ns;
}

static bool waits_for_compiler(Collector *collector, const Wait *wait) {
  return wait->kind == WAIT_THREAD && (stack_traits(collector->model, wait->stack).flags & TRAIT_COMPILING);
}

// Whether one of a compiler's own threads made the call, as XLA's do when they time candidates.
static bool is_delegated(const Collector *collector, const Call *call) {
  return collector->delegating.count &&
         intervals_overlap(&collector->delegating, (Interval){call->start, call->start + 1}) &&
         trace_stack_is_foreign(collector->model->trace, call->stack);
}

static void add_delegated_calls(Collector *collector, Build *build, const Wait *wait) {
  const Model *model = collector->model;
  size_t call = call_position(model, wait->start);
  for (; call < model->calls.count && model->calls.items[call].start < wait->end; call++) {
    if (!is_delegated(collector, &model->calls.items[call])) continue;
    // Their time passes during the wait, which is already counted. A thread compiles before its first call
    // too.
    Interval before = call_gap(model, call);
    if (!model->calls.items[call].previous)
      before = (Interval){call_gap(model, wait->call).start, model->calls.items[call].start};
    ARRAY_PUSH(build->stages, (Stage){call, .is_gap = true, .ns = length_of(before)});
    ARRAY_PUSH(build->stages, (Stage){call, .is_compilers_own = true});
  }
}

// Adds the host time before a call, less the waits that cannot be a compiler's own, if it is that long.
static void add_gap(Collector *collector, Build *build, uint32_t call, int64_t least_ns) {
  const Model *model = collector->model;
  int64_t ns = length_of(call_gap(model, call));
  size_t count;
  const Wait *waits = call_waits(model, call, &count);
  for (size_t i = 0; i < count; i++) {
    const Wait *wait = &waits[i];
    if (waits_for_compiler(collector, wait))
      add_delegated_calls(collector, build, wait);
    else if (wait->outside || wait->woken || trace_site(model->trace, wait->stack) != call_site(model, call))
      ns -= wait->end - wait->start;
  }
  if (ns >= least_ns) add_stage(build, (Stage){call, .is_gap = true, .ns = ns});
}

static bool ends_the_search(Collector *collector, uint32_t index) {
  const Call *call = &collector->model->calls.items[index];
  if (index <= collector->covered[call->thread]) return true;
  if (call_traits(collector->model, index).flags & TRAIT_COMPILING) return false;
  return call_launches(call) || call_wait_ns(collector->model, index) > 0;
}

// A known compiler may upload arguments or time candidates between compiling and loading, so the search
// goes back over such calls. For an unknown one only the last gap counts.
static void add_host_compile(Collector *collector, Build *build) {
  const Model *model = collector->model;
  uint32_t site = call_site(model, build->first);
  int64_t before = build->ns;
  for (uint32_t call = build->first;;) {
    bool inside = call != build->first && (call_traits(collector->model, call).flags & TRAIT_COMPILING);
    if (inside) add_stage(build, (Stage){call, .ns = call_cost_ns(model, call), .is_compilers_own = true});
    add_gap(collector, build, call, inside ? 0 : LEAST_HOST_COMPILE);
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
  Build build = {.first = call, .traits = call_traits(collector->model, call), .cause = JIT_CAUSES};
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
    add_gap(collector, build, call, 0);
  add_stage(build, (Stage){call, .ns = call_cost_ns(model, call)});
  if (compiler > build->compiler) build->compiler = compiler;
  build->last = collector->covered[made->thread] = call;
}

static void add_compile(Collector *collector, uint32_t call) {
  const Model *model = collector->model;
  const Call *made = &model->calls.items[call];
  Compile compile = call_compile(model, call);
  if (!compile.is_known) return;
  bool is_nvrtc = compile.is_nvrtc;
  Build *build = open_build(collector, call);
  if (!build || is_nvrtc || build->loaded || build->failed) build = start_build(collector, call);
  add_call(collector, build, call, is_nvrtc ? COMPILER_NVRTC : COMPILER_LINKER);
  build->failed = made->marks & MARK_FAILED;
  build->missed_header = build->failed && compile.missed_header;
  build->identity = hash_mix(build->identity ^ hash_text(compile.options),
                             hash_mix(compile.source_hash, compile.inputs_hash));
  if (!build->compile) build->compile = call;
  if (is_nvrtc) build->kin = hash_mix(compile.skeleton_hash, hash_text_without_numbers(compile.options));
}

// Without CUPTI's records, a slow call about an image with no machine code is taken for a compile.
static bool driver_compiles(Collector *collector, uint32_t call) {
  const Model *model = collector->model;
  const Images *images = &collector->images;
  const Call *made = &model->calls.items[call];
  if (map_find(&images->jit_calls, call)) return true;
  if (!images->any_needs_jit) return false;
  uint32_t id = images_id_of_call(images, model, call);
  const Image *image = images_find(images, id);
  if (!image->is_ptx && !image->lacks_binary) return false;
  if (made->kind == KIND_LAUNCH && (*map_slot(&collector->launched, id))++) return false;
  return call_cost_ns(model, call) >= LEAST_DRIVER_JIT && !map_find(&images->cache_hits, call);
}

// XLA loads one program as many modules, one right after the other.
static bool takes_another_module(const Model *model, const Build *build, uint32_t call) {
  if (!build->loaded) return true;
  return build->traits.toolkit == TOOLKIT_JAX && model->calls.items[call].previous == build->last &&
         length_of(call_gap(model, call)) < LEAST_HOST_COMPILE;
}

static void add_module_call(Collector *collector, uint32_t call) {
  const Model *model = collector->model;
  CallKind kind = model->calls.items[call].kind;
  bool compiles = driver_compiles(collector, call);
  if (kind != KIND_MODULE_LOAD && kind != KIND_MODULE_LOOKUP && !compiles) return;
  // The libraries that a compiler loads for itself are part of the build that it ends in.
  Traits traits = call_traits(collector->model, call);
  if ((traits.flags & TRAIT_COMPILING) && traits.library) return;
  uint32_t id = images_id_of_call(&collector->images, model, call);
  Build *build = open_build(collector, call);
  bool continues =
      build && !build->failed &&
      (kind == KIND_MODULE_LOAD ? takes_another_module(model, build, call)
                                : !id || id == build->image || build->traits.toolkit == TOOLKIT_JAX);
  if (!continues && kind != KIND_MODULE_LOAD && !compiles) return;
  if (!continues) build = start_build(collector, call);
  add_call(collector, build, call, compiles ? COMPILER_DRIVER : COMPILER_NONE);
  build->loaded = true;
  if (!build->image) build->image = id;
  const Image *image = images_find(&collector->images, id);
  // An image that could not be read is equal to no other.
  if (!build->compile && (kind == KIND_MODULE_LOAD || !build->identity))
    build->identity = hash_mix(build->identity, image->hash ? image->hash : call);
  build->lacks_binary |= compiles && !image->is_ptx && !build->compile;
}

// The grid of the first kernel that the build's line launches after it; 0 for none.
static uint64_t first_grid(const Collector *collector, const Build *build) {
  enum { LOOK_AHEAD = 32 };
  const Model *model = collector->model;
  uint32_t call = build->last;
  for (int step = 0; step < LOOK_AHEAD && call && model->calls.items[call].kind != KIND_LAUNCH; step++)
    call = call_next(model, call);
  const Call *launch = &model->calls.items[call];
  if (launch->kind != KIND_LAUNCH || call_site(model, call) != call_site(model, build->last)) return 0;
  const uint32_t *grid = call_shape(model, call)->grid;
  return hash_mix(hash_mix(grid[0], grid[1]), grid[2]);
}

static void finish(const Collector *collector, Build *build) {
  const Model *model = collector->model;
  const Image *image = images_find(&collector->images, build->image);

  // Each context needs its own copy.
  uint32_t context = model->streams.items[model->calls.items[build->last].stream].context;
  build->identity = hash_mix(build->identity, build->loaded ? context : 0);
  // XLA compiles for each shape, even where the code comes out the same and only its grid differs.
  if (build->traits.toolkit == TOOLKIT_JAX)
    build->identity = hash_mix(build->identity, first_grid(collector, build));
  // torch.compile numbers the different kernels of one model.
  bool numbered = build->traits.toolkit == TOOLKIT_INDUCTOR;
  if (!build->kin) build->kin = numbered ? image->kernel_name : image->kernel_skeleton;
  build->family = hash_mix(hash_mix(build->kin, context), call_site(model, build->first));
}

static Intervals find_delegating(Collector *collector) {
  const Model *model = collector->model;
  Intervals times = {0};
  for (size_t i = 0; i < model->waits.count; i++) {
    const Wait *wait = &model->waits.items[i];
    if (waits_for_compiler(collector, wait)) ARRAY_PUSH(times, (Interval){wait->start, wait->end});
  }
  intervals_merge(&times);
  return times;
}

Builds builds_collect(const Model *model) {
  Collector collector = {.model = model, .images = images_load(model)};
  collector.open = allocate(model->threads.count, sizeof *collector.open);
  collector.covered = allocate(model->threads.count, sizeof *collector.covered);
  collector.delegating = find_delegating(&collector);
  for (uint32_t index = 1; index < model->calls.count; index++) {
    const Call *call = &model->calls.items[index];
    if (is_delegated(&collector, call)) continue;
    if (call->kind == KIND_COMPILE)
      add_compile(&collector, index);
    else if (!(call->marks & MARK_FAILED))
      add_module_call(&collector, index);
    if (op_is_work(&model->ops.items[call->op])) collector.open[call->thread] = 0;
  }
  for (size_t i = 0; i < collector.builds.count; i++) finish(&collector, &collector.builds.items[i]);
  images_free(&collector.images);
  map_free(&collector.launched);
  free(collector.delegating.items);
  free(collector.open);
  free(collector.covered);
  return collector.builds;
}

void builds_free(Builds *builds) {
  for (size_t i = 0; i < builds->count; i++) free(builds->items[i].stages.items);
  free(builds->items);
}
