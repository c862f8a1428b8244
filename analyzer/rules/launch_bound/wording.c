#include "analyzer/rules/launch_bound/wording.h"

#include "analyzer/findings/advice.h"

static Advice FOR_KERNELS = {
    [TOOLKIT_CUDA] =
        "Capture the sequence once in a CUDA graph (cudaStreamBeginCapture) and replay it with "
        "cudaGraphLaunch, or do more work in each kernel.",
    [TOOLKIT_THRUST] = "Fuse the steps with transform iterators, or run one algorithm over all the pieces.",
    [TOOLKIT_PYTORCH] =
        "Replay these lines as a CUDA graph, or work on larger batches. For a model, "
        "model.compile(mode=\"reduce-overhead\") does it. "
        "For any code, capture it once after a few warm-up steps; Adam then needs capturable=True.\n"
        "graph = torch.cuda.CUDAGraph()\n"
        "with torch.cuda.graph(graph):\n"
        "    kept_output = step(kept_input)\n"
        "kept_input.copy_(batch); graph.replay()  # in each step",
    [TOOLKIT_INDUCTOR] =
        "Compile with mode=\"reduce-overhead\", which replays the step as a CUDA graph, or work on larger "
        "batches.",
    [TOOLKIT_CUPY] =
        "Fuse the operations with cupy.fuse or an ElementwiseKernel, or capture them once with "
        "stream.begin_capture() and launch the graph.",
    [TOOLKIT_TRITON] =
        "Capture the sequence once with torch.cuda.graph and replay it, or do more work in each kernel.",
    [TOOLKIT_WARP] =
        "Capture the sequence once with wp.ScopedCapture and replay it with wp.capture_launch, or do more "
        "work in each kernel.",
    [TOOLKIT_NUMBA] = "Do more work in each kernel: fuse the steps, or move their loop into the kernel.",
    [TOOLKIT_JAX] = "Put the whole step under jax.jit, and a loop over steps in jax.lax.scan."};
static Advice FOR_COPIES = {[TOOLKIT_CUDA] =
                                "Gather the pieces in one buffer and copy or clear it with one call, or "
                                "replay the calls as a CUDA graph."};
static Advice FOR_GRAPHS = {
    [TOOLKIT_CUDA] = "Capture many steps in one graph, so that each launch carries more work.",
    [TOOLKIT_JAX] = "Put the loop over steps in jax.lax.scan, under one jax.jit."};

static Phrase line_text(const Model *model, uint32_t call) {
  const Call *made = &model->calls.items[call];
  const Frame *package = stack_package_line(model, made->stack);
  return package ? package_line_text(package) : place_text(model, made->blamed_stack);
}

static void tell_obstacle(Finding *finding, const Model *model, const Plan *plan) {
  static const char *const NAMES[] = {"", "readback", "allocation", "changing-shapes", "library-loop"};
  const Call *call = &model->calls.items[plan->obstacle.call];
  const char *why = "the sizes of its work change from step to step, as";
  if (plan->obstacle.kind == OBSTACLE_WAIT)
    why = call_uploads(call)        ? "it waits for a copy"
          : call->kind == KIND_COPY ? "it reads a result back"
                                    : "it waits for the GPU";
  if (plan->obstacle.kind == OBSTACLE_ALLOCATION) why = "it allocates or frees memory";
  if (plan->obstacle.kind == OBSTACLE_LIBRARY_LOOP) why = "a library runs the loop, and launches it";
  finding_summary(finding, "%s A CUDA graph cannot capture %s, because %s at %s.", finding->summary,
                  plan->kind == PLAN_PART || plan->kind == PLAN_MODEL ? "the rest of the step" : "this", why,
                  line_text(model, plan->obstacle.call).text);
  evidence_text(finding, "capture_obstacle", NAMES[plan->obstacle.kind]);
}

static void advise_past_obstacle(Finding *finding, const Model *model, Obstacle obstacle) {
  const Frame *package = stack_package_line(model, model->calls.items[obstacle.call].stack);
  bool is_in_model = call_traits(model, obstacle.call).flags & TRAIT_MODULE;
  if (obstacle.kind == OBSTACLE_SHAPES)
    finding_fix(finding,
                "Give each step more to do, as with larger batches. Or pad the inputs to one size, so that "
                "the step can be replayed as a CUDA graph.");
  else if (package) {
    finding_unfixable_at(finding, package);
    if (is_in_model)
      finding_fix(
          finding,
          "%s Larger batches, or compiling a part of the model that reads nothing back, may gain some of it.",
          finding->fix);
  } else if (stack_traits(model, model->calls.items[obstacle.call].blamed_stack).flags & TRAIT_BACKWARD) {
    finding->fix_in = FIX_NOWHERE;
    finding_fix(finding,
                "None that cuwhy knows from outside: the backward pass does that itself. Larger batches may "
                "gain some of it.");
  } else if (call_uploads(&model->calls.items[obstacle.call]))
    finding_fix(finding,
                "Put that data on the GPU before the loop, or upload it on a line of its own. The rest can "
                "then be replayed as a CUDA graph.");
  else if (obstacle.kind == OBSTACLE_ALLOCATION)
    finding_fix(finding, "Allocate once, before the loop. The step can then be replayed as a CUDA graph.");
  else
    finding_fix(finding,
                "Keep that value on the GPU, or read it on a line of its own after the rest. The step can "
                "then be replayed as a CUDA graph. Or give each step more to do, as with larger batches.");
}

static void advise(Finding *finding, const Model *model, const Plan *plan, Advice usual) {
  if (plan->obstacle.kind && plan->kind != PLAN_ALL) tell_obstacle(finding, model, plan);
  if (plan->kind == PLAN_REMEDY)
    finding_fix(finding, "%s", plan->remedy->text);
  else if (plan->kind == PLAN_OBSTACLE)
    advise_past_obstacle(finding, model, plan->obstacle);
  else if (plan->kind == PLAN_MODEL)
    finding_fix(finding,
                "Have the model replayed as CUDA graphs. Its first steps then take some seconds "
                "longer.\nmodel.compile(mode=\"reduce-overhead\")");
  else
    finding_advise(finding, usual);
}

void launches_describe(const Model *model, const Launches *launches) {
  static const struct {
    const char *cause, *what;
    Advice *advice;
  } FORMS[] = {[OP_KERNEL] = {"small-kernels", "kernels", &FOR_KERNELS},
               [OP_COPY] = {"small-copies", "copies and memsets", &FOR_COPIES},
               [OP_GRAPH] = {"small-graphs", "graphs", &FOR_GRAPHS}};
  Finding *finding = launches->finding;
  int64_t count = (int64_t)finding->count;
  OpKind kind = launches->counts[OP_COPY] > launches->counts[OP_KERNEL] ? OP_COPY : OP_KERNEL;
  if (launches->counts[OP_GRAPH] > launches->counts[kind]) kind = OP_GRAPH;
  finding->cause = FORMS[kind].cause;
  finding_summary(
      finding,
      "%s %s run for %s each, but the host needs %s to launch each, so the GPU keeps waiting for the next.",
      human_count(count).text, FORMS[kind].what, human_duration(launches->gpu / count).text,
      human_duration(launches->host / count).text);
  advise(finding, model, &launches->plan, *FORMS[kind].advice);
  evidence_seconds(finding, "gpu_time_each_s", launches->gpu / count);
  evidence_seconds(finding, "traced_host_time_each_s", launches->host / count);
  finding_relate_other_sites(finding, "also launches small work");
  picture_timeline(finding, "The GPU waits for each launch");
}

void item_loop_describe(Finding *finding, const ItemLoop *items) {
  static Advice BATCH = {
      [TOOLKIT_CUDA] =
          "If no item needs another's result, launch once for all, with the item's index in the grid.",
      [TOOLKIT_THRUST] =
          "Run one algorithm over all the items, such as reduce_by_key or one of CUB's segmented ones.",
      [TOOLKIT_PYTORCH] =
          "Do it for all the items at once: stack them in one tensor, or use the torch._foreach_ functions.",
      [TOOLKIT_CUPY] = "Do it for all the items at once: stack them in one array, and work along its axes.",
      [TOOLKIT_JAX] = "Do it for all the items at once, with jax.vmap under jax.jit."};
  int64_t turns = (int64_t)items->turns, each_step = items->each_step;
  int64_t launches = ((int64_t)items->launches + turns / 2) / turns,
          readbacks = ((int64_t)items->readbacks + turns / 2) / turns;
  finding_summary(finding, "%s runs %s times a step, and launches %s small kernel%s",
                  items->accumulates ? "A forward and backward pass" : "This code",
                  human_count(each_step).text, human_count(launches).text, launches == 1 ? "" : "s");
  if (readbacks)
    finding_summary(finding, "%s and reads %s result%s back", finding->summary, human_count(readbacks).text,
                    readbacks == 1 ? "" : "s");
  finding_summary(finding, "%s each time. The host needs %s for that, and the GPU only %s.", finding->summary,
                  human_duration(items->host / turns).text, human_duration(items->gpu / turns).text);
  if (items->accumulates)
    finding_fix(
        finding,
        "If memory allows, run the %s micro-batches as one batch, instead of adding up their gradients.",
        human_count(each_step).text);
  else
    finding_advise(finding, BATCH);
  if (!finding_remedy(finding, finding_stack(finding),
                      items->accumulates ? FOR_ACCUMULATION : FOR_ITEM_LOOP) &&
      !items->accumulates)
    finding_fix_in_package(finding);
  evidence_count(finding, "times_each_step", (uint64_t)each_step);
  evidence_count(finding, "launches_each_time", (uint64_t)launches);
  evidence_count(finding, "readbacks_each_time", (uint64_t)readbacks);
  picture_timeline(finding, "The GPU waits for each item's launches");
}
