// Autograd runs its steps in the reverse order of the operators that made them. So the forward calls form a
// stack, and each backward step belongs to the topmost one of its name.
#include "analyzer/model/passes.h"

#include "analyzer/model/build.h"
#include "analyzer/software/operators.h"
#include "analyzer/util/hash.h"

// How many calls may lie above a match, and above that of the second of two steps with one name.
enum { FAR = 1 << 14, NEAR = 4 };
enum { RECENT = 3 };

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
  Indexes forward;  // calls that no backward step has passed yet; 0 for one that has its step
  Map absent;       // keys that none of them has
                    // The backward step under way:
  uint64_t key;
  uint32_t first_stack, cause;
  size_t recent[RECENT], matches;  // the places in `forward` of the latest few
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

// The two halves of a function with its own gradient share no name on a stack, but they share a file.
static void treat_as_one_operator(Matcher *matcher, StackFacts *facts, const Frame *caller,
                                  const Frame *end) {
  uint64_t key = hash_mix((uintptr_t)caller[-1].file, 1);
  if (facts->is_worker_step)
    facts->backward_key = key;
  else
    ARRAY_PUSH(matcher->keys, key);
  for (facts->line = key; caller < end; caller++)
    facts->line = hash_mix(hash_mix(facts->line, (uintptr_t)caller->file), caller->line);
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
  size_t count = trace_stack(trace, stack, frames, MAX_STACK_FRAMES);
  const Frame *caller = caller_of_own_gradient(frames, count);
  if (caller) treat_as_one_operator(matcher, &facts, caller, frames + count);
  for (size_t i = 0; i < count && !caller && !facts.is_worker_step; i++) {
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

// 1 + the place of the topmost call with the key, under fewer than `most` others from `top` on; else 0.
static size_t find(Matcher *matcher, uint64_t key, size_t top, size_t most) {
  for (size_t passed = 0; top && passed < most; top--) {
    uint32_t call = matcher->forward.items[top - 1];
    if (call && has_key(matcher, call, key)) return top;
    passed += call != 0;
  }
  return 0;
}

// Takes the call, with the others that its operator made. Returns the place of the first of them.
static size_t take(Matcher *matcher, size_t at, uint64_t key) {
  const Call *calls = matcher->model->calls.items;
  uint32_t *forward = matcher->forward.items, match = forward[at];
  for (forward[at] = 0; at; forward[--at] = 0) {
    uint32_t below = forward[at - 1];
    if (!below || calls[below].stack == calls[match].stack ||
        facts_of(matcher, below).line != facts_of(matcher, match).line || !has_key(matcher, below, key))
      break;
  }
  return at;
}

// A step whose operator launched nothing, such as a cached cast's, matches a stranger further down. So calls
// are passed over only once several matches lie below them.
static void begin_step(Matcher *matcher, uint64_t key, uint32_t stack) {
  size_t found = map_find(&matcher->absent, key) ? 0 : find(matcher, key, matcher->forward.count, FAR),
         top = 0;
  if (!found) map_slot(&matcher->absent, key);
  matcher->key = key;
  matcher->first_stack = stack;
  matcher->cause = found ? matcher->forward.items[found - 1] : 0;
  if (!found) return;
  matcher->recent[matcher->matches++ % RECENT] = take(matcher, found - 1, key);
  for (size_t i = 0; i < RECENT; i++) top = (size_t)later((int64_t)top, (int64_t)matcher->recent[i]);
  if (matcher->matches >= RECENT && top < matcher->forward.count) matcher->forward.count = top;
}

// Work without a step's name adds up gradients, for the step before it.
static uint32_t follow_backward(Matcher *matcher, uint32_t call, uint64_t key) {
  uint32_t stack = matcher->model->calls.items[call].stack;
  bool is_next_of_kind = key == matcher->key && stack == matcher->first_stack && matcher->cause &&
                         find(matcher, key,
                              (size_t)earlier((int64_t)matcher->recent[(matcher->matches - 1) % RECENT],
                                              (int64_t)matcher->forward.count),
                              NEAR);
  if (key && (key != matcher->key || is_next_of_kind)) begin_step(matcher, key, stack);
  return matcher->cause;
}

static uint32_t *find_causes(const Model *model) {
  uint32_t *causes = allocate(model->calls.count, sizeof *causes);
  Matcher matcher = {.model = model};
  bool has_optimized = false;
  uint32_t optimized_step = 0;
  for (const Op *op = model->ops.items + 1; op < model->ops.items + model->ops.count; op++) {
    if (!op_is_work(op)) continue;
    StackFacts facts = facts_of(&matcher, op->call);
    if (facts.is_worker_step) {
      causes[op->call] = follow_backward(&matcher, op->call, facts.backward_key);
    } else if (!call_is_delegated(model, op->call) || facts.pass == PASS_BACKWARD) {
      matcher.key = matcher.matches = matcher.cause = 0;
      map_free(&matcher.absent);
      matcher.absent = (Map){0};
      // Within a step, one network's optimizer may run before another's backward pass.
      uint32_t step = model->calls.items[op->call].step;
      if (has_optimized && step != optimized_step) {
        matcher.forward.count = 0;
        has_optimized = false;
      }
      if (facts.pass == PASS_OPTIMIZER) {
        has_optimized = true;
        optimized_step = step;
      } else {
        ARRAY_PUSH(matcher.forward, op->call);
      }
    }
  }
  map_free(&matcher.numbers);
  map_free(&matcher.absent);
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
