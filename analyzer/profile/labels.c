#include "analyzer/profile/labels.h"

#include "analyzer/software/cxx_name.h"
#include "analyzer/software/operators.h"
#include "analyzer/software/platform.h"
#include "analyzer/util/hash.h"
#include "analyzer/util/text.h"
#include "analyzer/util/words.h"

enum { TEXT_COLUMNS = 90, DETAIL_COLUMNS = 140 };

void labels_free(Labels *labels) {
  strings_free(&labels->strings);
  free(labels->all.items);
  map_free(&labels->by_content);
  map_free(&labels->by_frame);
}

static const char *keep(Labels *labels, const char *text, size_t columns) {
  char *valid = text_valid_utf8(text), *shortened = text_shorten(valid, columns);
  const char *kept = strings_add(&labels->strings, shortened);
  free(shortened);
  free(valid);
  return kept;
}

uint32_t label_of(Labels *labels, LabelKind kind, const char *text, const char *detail) {
  if (!text) return 0;
  Label label = {keep(labels, text, TEXT_COLUMNS), keep(labels, detail, DETAIL_COLUMNS), kind};
  int64_t *number =
      map_slot(&labels->by_content, hash_mix(hash_mix((uintptr_t)label.text, (uintptr_t)label.detail), kind));
  if (!*number) {
    ARRAY_PUSH(labels->all, label);
    *number = (int64_t)labels->all.count;
  }
  return (uint32_t)*number;
}

const char *label_kind_name(LabelKind kind) {
  static const char *const NAMES[LABEL_KINDS] = {"own",     "library",   "framework", "operator",
                                                 "gpu",     "call",      "host",      "thread",
                                                 "blocked", "collector", "gil",       "no-core"};
  return NAMES[kind];
}

uint32_t sample_label(Labels *labels, const Sample *sample) {
  if (sample->state == SAMPLE_RUNNABLE)
    return label_of(labels, LABEL_NO_CORE, "runnable without a core", NULL);
  if (sample->activity == ACTIVITY_COLLECTING)
    return label_of(labels, LABEL_COLLECTOR, "garbage collector", NULL);
  if (sample->activity != ACTIVITY_AWAITING_GIL)
    return sample->state == SAMPLE_WAITING ? label_of(labels, LABEL_BLOCKED, "blocked", NULL) : 0;
  Trace *trace = labels->model->trace;
  const Frame *holder = trace_site_frame(trace, trace_site(trace, sample->holder_stack));
  Words held = holder && holder->file ? words(", held at %s:%u", path_name(holder->file), holder->line)
                                      : words("%s", "");
  return label_of(labels, LABEL_GIL, words("waits for the GIL%s", held.text).text, NULL);
}

static LabelKind kind_of(const Frame *frame) {
  if (frame->origin == ORIGIN_USER) return LABEL_OWN;
  bool is_plumbing = (frame->traits.flags & TRAIT_FRAMEWORK) && !(frame->traits.flags & TRAIT_ALGORITHMS);
  return frame->origin == ORIGIN_LIBRARY && !is_plumbing ? LABEL_LIBRARY : LABEL_FRAMEWORK;
}

static uint32_t describe_frame(Labels *labels, const Frame *frame) {
  const char *binary = frame->binary ? path_name(frame->binary) : "unknown code";
  CxxName native = cxx_name(frame->python ? NULL : frame->function);
  const char *function = *native.scoped ? native.scoped : frame->function ? frame->function : binary;
  if (!frame->file || !frame->line)
    return label_of(labels, kind_of(frame), function, frame->function ? binary : NULL);
  const char *inside = within_packages(frame->file);
  return label_of(labels, kind_of(frame),
                  words("%.60s %s:%u", function, path_name(frame->file), frame->line).text,
                  inside ? inside : frame->file);
}

static uint32_t frame_label(Labels *labels, const Frame *frame) {
  // Equal names have equal pointers.
  uint64_t identity[] = {(uintptr_t)frame->function, (uintptr_t)frame->file, (uintptr_t)frame->binary,
                         frame->line, frame->origin};
  int64_t *label = map_slot(&labels->by_frame, XXH3_64bits(identity, sizeof identity));
  if (!*label) *label = describe_frame(labels, frame);
  return (uint32_t)*label;
}

// `frames` are innermost first, the native ones before Python's.
static bool is_shown(const Frame *frames, size_t count, size_t at, bool all_frames) {
  const Frame *frame = &frames[at], *caller = at + 1 < count ? frame + 1 : NULL;
  if (frame->origin == ORIGIN_USER) return true;
  if (frame->python) return all_frames || kind_of(frame) == LABEL_LIBRARY || !at || !frame[-1].python;
  // The interpreter's frames stand for Python's, and CUDA's for the call.
  if (frame->origin != ORIGIN_LIBRARY) return false;
  bool enters_library = !caller || caller->binary != frame->binary || caller->origin != ORIGIN_LIBRARY;
  if (all_frames) return frame->function || enters_library;
  return enters_library && frame->function && kind_of(frame) == LABEL_LIBRARY;
}

typedef enum { STACK_CALLS, STACK_IS_SAMPLED, STACK_WAITS_FOR_WORKER, STACK_ENDS_AT_OWN_GRADIENT } StackRole;

static void add_frames(Labels *labels, uint32_t stack, StackRole role, bool all_frames, Indexes *path) {
  Frame frames[MAX_STACK_FRAMES];
  size_t count = stack ? trace_stack(labels->model->trace, stack, frames, MAX_STACK_FRAMES) : 0;
  const Frame *last = role == STACK_ENDS_AT_OWN_GRADIENT ? caller_of_own_gradient(frames, count) : NULL;
  for (size_t at = count; at-- > (last ? (size_t)(last - frames) : 0);) {
    // How a thread waits says nothing of the work that is done for it.
    if (role == STACK_WAITS_FOR_WORKER && !frames[at].python && frames[at].origin != ORIGIN_USER) continue;
    if (is_shown(frames, count, at, all_frames) || (role == STACK_IS_SAMPLED && !at))
      ARRAY_PUSH(*path, frame_label(labels, &frames[at]));
  }
}

void labels_of_stack(Labels *labels, StackPair stacks, bool all_frames, Indexes *path) {
  add_frames(labels, stacks.caller, STACK_WAITS_FOR_WORKER, all_frames, path);
  StackRole role = stacks.ends_at_own_gradient ? STACK_ENDS_AT_OWN_GRADIENT : STACK_CALLS;
  add_frames(labels, stacks.own, stacks.sampled ? STACK_IS_SAMPLED : role, all_frames, path);
}
