// Time, summed by where it went, before it becomes a flame graph.
#pragma once

#include "analyzer/profile/labels.h"

typedef struct {
  uint32_t root;  // a label above the frames; 0 for none
  StackPair stacks;
  // With `since`, the time lies somewhere between that stack and this one, under the frames that they share.
  bool is_between;
  StackPair since;
  uint32_t operator_label, backward_label, leaf;  // below the frames; 0 for none
} Place;

typedef enum { IN_LOOP, IN_RUN, PARTS } Part;

typedef struct {
  Place place;
  int64_t ns[PARTS];
} Weight;

typedef struct {
  Labels *labels;
  const Intervals *parts[PARTS];
  ARRAY(Weight) all;
  Map by_place;
  Map by_name;  // labels, by the address of the model's name
} Weights;

// A damaged trace's work may overlap without end.
static inline int64_t capped_sum(int64_t a, int64_t b) { return earlier(a + b, INT64_MAX / 2); }

Weights weights_start(Labels *labels);
void weights_free(Weights *weights);
// Counts as much of the interval as lies in each part.
void weights_add(Weights *weights, Place place, Interval when);

// As label_of, but fast, for a name whose address stands for it.
uint32_t lasting_label(Weights *weights, LabelKind kind, const char *name);
Place place_of_call(Weights *weights, uint32_t call, uint32_t leaf);
Place place_of_sample(Weights *weights, const Sample *sample);

// The three ways to fill them.
void weigh_gpu_work(Weights *weights);
void weigh_idle_time(Weights *weights);
void weigh_samples(Weights *weights);
