// The names of the bars in flame graphs, each kept once, and the way from a stack to a row of them.
#pragma once

#include "analyzer/model/samples.h"

typedef enum {
  LABEL_OWN,
  LABEL_LIBRARY,
  LABEL_FRAMEWORK,
  LABEL_OPERATOR,
  LABEL_GPU_WORK,
  LABEL_CALL,
  LABEL_HOST_WORK,
  LABEL_THREAD,
  LABEL_BLOCKED,  // this kind and those below say why a thread does not get on
  LABEL_COLLECTOR,
  LABEL_GIL,
  LABEL_NO_CORE,
  LABEL_KINDS,
} LabelKind;

typedef struct {
  const char *text, *detail;  // valid UTF-8, and short
  LabelKind kind;
} Label;

// Labels count from 1, and 0 is none.
typedef struct {
  const Model *model;
  Strings strings;
  ARRAY(Label) all;
  Map by_content, by_frame;
} Labels;

void labels_free(Labels *labels);
uint32_t label_of(Labels *labels, LabelKind kind, const char *text, const char *detail);  // 0 for NULL text
static inline const Label *label_at(const Labels *labels, uint32_t label) {
  return &labels->all.items[label - 1];
}
const char *label_kind_name(LabelKind kind);

uint32_t sample_label(Labels *labels, const Sample *sample);  // 0 for a thread that simply runs

typedef struct {
  uint32_t own;
  uint32_t caller;  // for a library's own thread, that of the user's line which it works for; else 0
  bool sampled;     // its innermost frame is where the time goes, and not a CUDA call
  bool ends_at_own_gradient;  // as caller_of_own_gradient
} StackPair;

static inline StackPair stacks_of_call(const Call *call) {
  return (StackPair){call->stack, call->blamed_stack != call->stack ? call->blamed_stack : 0, false, false};
}

// Appends the labels of its frames, outermost first: Python's, and then the native ones. Without `all_frames`
// it leaves out most of the frameworks' own.
void labels_of_stack(Labels *labels, StackPair stacks, bool all_frames, Indexes *path);
