#include "analyzer/rules/launch_bound/capture.h"

#include "analyzer/util/hash.h"

// A last, smaller batch and an evaluation step may each have a graph of their own.
enum { MOST_FORMS = 4 };
enum { FORWARD_PASS = 1, BACKWARD_PASS, FIRST_LINE };

typedef struct {
  Tally tally;  // of all its calls
  Tally blockers;
  uint32_t blocker, launch;
  int64_t votes;  // for `blocker`
  uint64_t launches;
  uint64_t form;  // of its launches in the latest step
  uint64_t forms[MOST_FORMS];
  size_t form_count;
  uint32_t last_step;
  bool is_judged;
  Obstacle obstacle;
} Part;

static uint64_t part_key(uint32_t loop, uint64_t part) { return part << 8 | loop; }

static uint64_t part_of(Capture *capture, const Call *call) {
  const Model *model = capture->parts.model;
  int64_t *part = map_slot(&capture->part_by_stack, (uint64_t)call->stack << 32 | call->blamed_stack);
  if (!*part) {
    unsigned traits = stack_traits(model, call->stack).flags |
                      (stack_traits(model, call->blamed_stack).flags & TRAIT_BACKWARD);
    *part = traits & TRAIT_BACKWARD ? BACKWARD_PASS
            : traits & TRAIT_MODULE ? FORWARD_PASS
                                    : FIRST_LINE + trace_site(model->trace, call->blamed_stack);
  }
  return part_key(model->steps.items[call->step].loop, (uint64_t)*part);
}

static void end_step(Part *part) {
  size_t at = 0;
  while (at < part->form_count && at < MOST_FORMS && part->forms[at] != part->form) at++;
  if (part->form && at == part->form_count) {
    if (at < MOST_FORMS) part->forms[at] = part->form;
    part->form_count++;
  }
  part->form = 0;
}

static bool allocates_outside_stream(const Call *call) {
  return (call_allocates(call) || call_frees(call)) && call->kind != KIND_ALLOC_POOL &&
         call->kind != KIND_FREE_POOL;
}

static void add_call(Capture *capture, uint32_t index) {
  const Model *model = capture->parts.model;
  const Call *call = &model->calls.items[index];
  bool blocks = call_synchronizes(call) || allocates_outside_stream(call);
  if (!blocks && !op_is_work(&model->ops.items[call->op])) return;
  Part *part = sites_count_at(&capture->parts, part_of(capture, call), index);
  if (call->step != part->last_step) end_step(part);
  part->last_step = call->step;
  if (blocks) {
    // Of a copy and the sync after it, the copy says more. The commonest tends to win the vote.
    uint32_t telling =
        !call->op && model->calls.items[call->previous].kind == KIND_COPY ? call->previous : index;
    if (!part->votes) part->blocker = telling;
    part->votes += model->calls.items[part->blocker].stack == model->calls.items[telling].stack ? 1 : -1;
    tally_add(&part->blockers, model, index);
  } else {
    part->launches++;
    part->launch = index;
    if (call->kind == KIND_LAUNCH && call->step) part->form += hash_mix(call->object, 1);
  }
}

static Obstacle own_obstacle(const Model *model, const Part *part) {
  if (!part || !part->launches) return (Obstacle){0};
  if (tally_recurs(model, &part->blockers) && 2 * part->blockers.steps >= part->tally.steps)
    return (Obstacle){
        allocates_outside_stream(&model->calls.items[part->blocker]) ? OBSTACLE_ALLOCATION : OBSTACLE_WAIT,
        part->blocker};
  return (Obstacle){part->form_count > MOST_FORMS ? OBSTACLE_SHAPES : OBSTACLE_NONE, part->launch};
}

Capture capture_study(const Model *model) {
  Capture capture = {.parts = SITES(model, Part)};
  for (uint32_t index = 1; index < model->calls.count; index++) {
    const Call *call = &model->calls.items[index];
    if ((call->marks & MARK_RECURS) && model->threads.items[call->thread].enqueues) add_call(&capture, index);
  }
  return capture;
}

void capture_free(Capture *capture) {
  sites_free(&capture->parts);
  map_free(&capture->part_by_stack);
}

// That of the part with most launches, other than the backward pass.
static Obstacle obstacle_of_forward(Capture *capture, uint32_t loop) {
  const Model *model = capture->parts.model;
  const Part *forward = sites_find_at(&capture->parts, part_key(loop, FORWARD_PASS)), *largest = forward;
  for (size_t i = 0; i < capture->parts.records.count; i++) {
    const Part *part = (const Part *)capture->parts.records.items[i];
    bool is_backward = call_traits(model, part->launch).flags & TRAIT_BACKWARD;
    if (!is_backward && call_loop(model, part->launch) == loop &&
        (!largest || part->launches > largest->launches))
      largest = part;
  }
  return own_obstacle(model, largest);
}

static Obstacle judge(Capture *capture, uint32_t launch) {
  const Model *model = capture->parts.model;
  const Call *call = &model->calls.items[launch];
  uint32_t loop = call_loop(model, launch);
  uint64_t key = part_of(capture, call);
  Obstacle obstacle = own_obstacle(model, sites_find_at(&capture->parts, key));
  if (key == part_key(loop, BACKWARD_PASS)) {
    // A backward pass can be captured only with its forward pass.
    Obstacle forward = obstacle_of_forward(capture, loop);
    return forward.kind ? forward : obstacle;
  }
  const Loop *around = &model->loops.items[loop];
  if (!obstacle.kind && key >= part_key(0, FIRST_LINE) && around->is_librarys &&
      call_site(model, launch) == around->site)
    obstacle.kind = OBSTACLE_LIBRARY_LOOP;
  return obstacle;
}

Obstacle capture_obstacle(Capture *capture, uint32_t launch) {
  Part *part = sites_find_at(&capture->parts, part_of(capture, &capture->parts.model->calls.items[launch]));
  if (part && !part->is_judged) part->obstacle = judge(capture, launch);
  if (part) part->is_judged = true;
  return part ? part->obstacle : (Obstacle){0};
}
