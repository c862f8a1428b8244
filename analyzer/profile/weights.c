#include "analyzer/profile/weights.h"

#include "analyzer/util/hash.h"
#include "analyzer/util/words.h"

Weights weights_start(Labels *labels) {
  const Model *model = labels->model;
  return (Weights){
      .labels = labels,
      .parts = {[IN_LOOP] = &model->loops.items[longest_loop(model)].when, [IN_RUN] = &model->scope}};
}

void weights_free(Weights *weights) {
  free(weights->all.items);
  map_free(&weights->by_place);
  map_free(&weights->by_name);
}

void weights_add(Weights *weights, Place place, Interval when) {
  int64_t in_run = intervals_overlap(weights->parts[IN_RUN], when);
  if (in_run <= 0) return;
  uint32_t identity[] = {place.root,
                         place.stacks.own,
                         place.stacks.caller,
                         place.stacks.sampled,
                         place.is_between,
                         place.since.own,
                         place.since.caller,
                         place.operator_label,
                         place.leaf,
                         place.backward_label,
                         place.stacks.ends_at_own_gradient};
  int64_t *number = map_slot(&weights->by_place, XXH3_64bits(identity, sizeof identity));
  if (!*number || !weights->all.count) {
    ARRAY_PUSH(weights->all, (Weight){.place = place});
    *number = (int64_t)weights->all.count;
  }
  int64_t *ns = weights->all.items[*number - 1].ns;
  ns[IN_RUN] = capped_sum(ns[IN_RUN], in_run);
  ns[IN_LOOP] = capped_sum(ns[IN_LOOP], intervals_overlap(weights->parts[IN_LOOP], when));
}

uint32_t lasting_label(Weights *weights, LabelKind kind, const char *name) {
  int64_t *label = map_slot(&weights->by_name, hash_mix((uintptr_t)name, kind));
  if (!*label) *label = label_of(weights->labels, kind, name, NULL);
  return (uint32_t)*label;
}

Place place_of_call(Weights *weights, uint32_t call, uint32_t leaf) {
  const Model *model = weights->labels->model;
  return (Place){.stacks = stacks_of_call(&model->calls.items[call]),
                 .operator_label = lasting_label(weights, LABEL_OPERATOR, call_operator(model, call)),
                 .leaf = leaf};
}

Place place_of_sample(Weights *weights, const Sample *sample) {
  return (Place){.stacks = {.own = sample->stack, .sampled = true},
                 .leaf = sample_label(weights->labels, sample)};
}

void weigh_samples(Weights *weights) {
  const Model *model = weights->labels->model;
  const Samples *samples = model_samples(model);
  uint32_t root = 0;
  for (size_t i = 0; i < samples->count; i++) {
    const Sample *sample = &samples->items[i];
    const Thread *thread = &model->threads.items[sample->thread];
    if (!i || sample->thread != sample[-1].thread)
      root = label_of(weights->labels, LABEL_THREAD,
                      words("thread %lld %s", (long long)thread->tid, thread->name).text, NULL);
    Place place = place_of_sample(weights, sample);
    place.root = root;
    weights_add(weights, place, sample->when);
  }
}
