// Autograd runs its steps in the reverse order of the operators that made them. So the forward calls form a
// stack, and each backward step belongs to the topmost one of its name.
#include "analyzer/model/passes.h"

#include "analyzer/model/build.h"
#include "analyzer/software/operators.h"
#include "analyzer/util/hash.h"

// How many calls without a backward step may lie above a match: one that is trusted at once, and any.
enum { NEAR = 32, FAR = 512, SAME_OPERATOR = 4 };

struct Passes {
  uint32_t *causes;  // by call
};

typedef struct {
  size_t first_key, key_count;  // of the operators on it
  uint64_t backward_key;
  uint64_t line;  // equal for the stacks of one operator at one place
  Pass pass;
  bool is_worker_step;  // has no line of its own
} StackFacts;

typedef struct {
  const Model *model;
  Map numbers;  // by stack
  ARRAY(StackFacts) facts;
  ARRAY(uint64_t) keys;
  Indexes forward;  // calls that no backward step has passed yet
  // The backward step under way:
  uint64_t key;
  uint32_t first_stack, cause;
  size_t far_matches;
} Matcher;

Passes *passes_new(void) { return allocate(1, sizeof(Passes)); }

void passes_free(Passes *passes) {
  free(passes->causes);
  free(passes);
}

static Pass pass_of(unsigned traits) {
  return traits & TRAIT_BACKWARD                                ? PASS_BACKWARD
         : traits & TRAIT_OPTIMIZER && !(traits & TRAIT_MODULE) ? PASS_OPTIMIZER
                                                                : PASS_FORWARD;
}

Pass call_pass(const Model *model, uint32_t call) { return pass_of(call_traits(model, call).flags); }

const char *pass_name(Pass pass) {
  return pass == PASS_BACKWARD ? "backward" : pass == PASS_OPTIMIZER ? "optimizer" : "forward";
}

static StackFacts study(Matcher *matcher, uint32_t stack) {
  Trace *trace = matcher->model->trace;
  ResolvedStack resolved = *trace_resolve(trace, stack);
  StackFacts facts = {.first_key = matcher->keys.count,
                      .backward_key = key_of_backward_operator(resolved.operator_name),
                      .pass = pass_of(resolved.traits.flags),
                      .line = (uintptr_t)resolved.operator_name};
  // A checkpointed part runs its forward pass again inside the backward one.
  facts.is_worker_step =
      facts.pass == PASS_BACKWARD && !(resolved.traits.flags & TRAIT_MODULE && !facts.backward_key);
  for (uint32_t i = 0; i < resolved.path_length; i++)
    facts.line = hash_mix(facts.line, trace_paths(trace)[resolved.path + i]);
  Frame frames[MAX_STACK_FRAMES];
  size_t count = facts.is_worker_step ? 0 : trace_stack(trace, stack, frames, MAX_STACK_FRAMES);
  for (size_t i = 0; i < count; i++) {
    uint64_t key = key_of_forward_frame(&frames[i]);
    if (key) ARRAY_PUSH(matcher->keys, key);
  }
  facts.key_count = matcher->keys.count - facts.first_key;
  return facts;
}

static StackFacts facts_of(Matcher *matcher, uint32_t call) {
  uint32_t stack = matcher->model->calls.items[call].stack;
  int64_t *number = map_slot(&matcher->numbers, stack);
  if (!*number || !matcher->facts.count) {
    StackFacts facts = study(matcher, stack);
    ARRAY_PUSH(matcher->facts, facts);
    *number = (int64_t)matcher->facts.count;
  }
  return matcher->facts.items[*number - 1];
}

static bool has_key(Matcher *matcher, uint32_t call, uint64_t key) {
  StackFacts facts = facts_of(matcher, call);
  for (size_t i = 0; i < facts.key_count && matcher->keys.count; i++)
    if (matcher->keys.items[facts.first_key + i] == key) return true;
  return false;
}

// How many calls lie above the topmost one with the key; `most` where there is none.
static size_t depth_of(Matcher *matcher, uint64_t key, size_t most) {
  for (size_t depth = 0; depth < most && depth < matcher->forward.count; depth++)
    if (has_key(matcher, matcher->forward.items[matcher->forward.count - 1 - depth], key)) return depth;
  return most;
}

// Takes the call off, with those above it and the others that its operator made.
static void pass_over(Matcher *matcher, size_t depth, uint64_t key) {
  const Call *calls = matcher->model->calls.items;
  Indexes *forward = &matcher->forward;
  uint32_t match = forward->items[forward->count -= depth + 1];
  while (forward->count) {
    uint32_t below = forward->items[forward->count - 1];
    if (calls[below].stack == calls[match].stack ||
        facts_of(matcher, below).line != facts_of(matcher, match).line || !has_key(matcher, below, key))
      break;
    forward->count--;
  }
}

// A step whose operator launched nothing, such as a view's, could match a stranger far below. So one far
// match alone moves nothing.
static void begin_step(Matcher *matcher, uint64_t key, uint32_t stack) {
  size_t depth = depth_of(matcher, key, FAR);
  matcher->key = key;
  matcher->first_stack = stack;
  matcher->cause = depth < FAR ? matcher->forward.items[matcher->forward.count - 1 - depth] : 0;
  if (!matcher->cause) return;
  matcher->far_matches = depth < NEAR ? 0 : matcher->far_matches + 1;
  if (matcher->far_matches != 1) pass_over(matcher, depth, key);
}

// Work without a step's name adds up gradients, for the step before it.
static uint32_t follow_backward(Matcher *matcher, uint32_t call, uint64_t key) {
  uint32_t stack = matcher->model->calls.items[call].stack;
  bool is_next_of_kind = key == matcher->key && stack == matcher->first_stack &&
                         depth_of(matcher, key, SAME_OPERATOR) < SAME_OPERATOR;
  if (key && (key != matcher->key || is_next_of_kind)) begin_step(matcher, key, stack);
  return matcher->cause;
}

static uint32_t *find_causes(const Model *model) {
  uint32_t *causes = allocate(model->calls.count, sizeof *causes);
  Matcher matcher = {.model = model};
  for (const Op *op = model->ops.items + 1; op < model->ops.items + model->ops.count; op++) {
    if (!op_is_work(op)) continue;
    StackFacts facts = facts_of(&matcher, op->call);
    if (facts.is_worker_step) {
      causes[op->call] = follow_backward(&matcher, op->call, facts.backward_key);
    } else if (!call_is_delegated(model, op->call) || facts.pass == PASS_BACKWARD) {
      matcher.key = matcher.cause = 0;
      if (facts.pass == PASS_OPTIMIZER)
        matcher.forward.count = 0;
      else
        ARRAY_PUSH(matcher.forward, op->call);
    }
  }
  map_free(&matcher.numbers);
  free(matcher.facts.items);
  free(matcher.keys.items);
  free(matcher.forward.items);
  return causes;
}

uint32_t call_cause(const Model *model, uint32_t call) {
  if (!(trace_traits(model->trace) & TRAIT_BACKWARD)) return call;
  if (!model->passes->causes) model->passes->causes = find_causes(model);
  return model->passes->causes[call] ? model->passes->causes[call] : call;
}
