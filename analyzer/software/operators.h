// The operator behind a call, in the framework's own words: aten::conv2d, cupy.sum, jit train_step.
#pragma once

#include <stddef.h>

#include "analyzer/software/frame.h"

// Empty where there is none.
typedef struct {
  char text[96];
} OperatorName;

// The outermost among the frames, which is the one that the program asked for.
OperatorName operator_of_frames(const Frame *frames, size_t count);
OperatorName operator_of_kernel(const char *name);
OperatorName operator_of_range(const char *name);

// A kernel's name without template arguments and the hashes that compilers add.
OperatorName readable_kernel(const char *name);

bool operator_converts_layout(const char *name);  // false for NULL

// An operator and its backward step have the same key. Neither function gives one for any other name.
uint64_t key_of_backward_operator(const char *name);
uint64_t key_of_forward_frame(const Frame *frame);

// The frame that calls the forward or backward half of a function with a gradient of its own, where the call
// was made by that half and not by a model or a backward pass that it runs. NULL for none.
const Frame *caller_of_own_gradient(const Frame *frames, size_t count);
