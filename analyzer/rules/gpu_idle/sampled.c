#include "analyzer/rules/gpu_idle/sampled.h"

#include "analyzer/findings/advice.h"
#include "analyzer/findings/places.h"
#include "analyzer/model/samples.h"

static bool ends_in_library(const Model *model, const ResolvedStack *stack) {
  return stack->path_length &&
         trace_site_frame(model->trace, trace_paths(model->trace)[stack->path + stack->path_length - 1])
                 ->origin != ORIGIN_USER;
}

static bool has_remedy(Sampled *sampled, uint32_t stack) {
  int64_t *known = map_slot(&sampled->has_remedy, stack);
  if (!*known) *known = stack_remedy(sampled->model, stack, FOR_HOST_WORK) ? 1 : -1;
  return *known > 0;
}

static Cause library_cause(Sampled *sampled, uint32_t stack) {
  if (stack_traits(sampled->model, stack).flags & TRAIT_COMMUNICATING) return EXCHANGING;
  return has_remedy(sampled, stack) ? REMEDIED : IN_LIBRARY;
}

// Work inside the very library call that launches is no piece that could be done ahead, unless it makes
// input.
static Cause cause_of(Sampled *sampled, uint32_t stack, uint32_t index) {
  const Model *model = sampled->model;
  const Call *call = &model->calls.items[index];
  ResolvedStack resolved = *trace_resolve(model->trace, stack);
  if (resolved.traits.flags & TRAIT_LOADING) return LOADING;
  Cause known = library_cause(sampled, stack);
  if (known != IN_LIBRARY) return known;
  if ((resolved.traits.flags & TRAIT_OPTIMIZER) && ends_in_library(model, &resolved)) return IN_LIBRARY;
  bool same_line =
      resolved.site == call_site(model, index) || resolved.site == call_site(model, call->previous);
  bool runs_model = resolved.library_site || (resolved.traits.flags & (TRAIT_MODULE | TRAIT_BACKWARD));
  return same_line && runs_model && !call_uploads(call) && ends_in_library(model, &resolved) ? IN_LIBRARY
                                                                                             : COMPUTING;
}

GapSamples gap_samples(Sampled *sampled, uint32_t call) {
  const Model *model = sampled->model;
  Interval gap = call_gap(model, call);
  size_t count;
  const Sample *samples = samples_during(model, model->calls.items[call].thread, gap, &count);
  GapSamples found = {0};
  // On a library's own thread, no sample is needed to know, and only one in the user's code says otherwise.
  if (call_is_delegated(model, call) &&
      (!count || trace_stack_is_foreign(model->trace, samples[count / 2].stack))) {
    found.time[library_cause(sampled, model->calls.items[call].stack)] = length_of(gap);
    return found;
  }
  Map weights[CAUSES] = {0};
  for (size_t i = 0; i < count; i++) {
    const Sample *sample = &samples[i];
    bool awaits_gil = sample->activity == ACTIVITY_AWAITING_GIL;
    uint32_t stack = awaits_gil ? sample->holder_stack : sample->stack;
    if (!stack || sample_is_interrupted(sample)) continue;
    Cause cause = awaits_gil ? GIL : cause_of(sampled, stack, call);
    found.time[cause] += overlap_of(sample->when, gap);
    if (!trace_stack_is_foreign(model->trace, stack) || awaits_gil)
      *map_slot(&weights[cause], stack) += overlap_of(sample->when, gap);
  }

  for (Cause cause = 0; cause < CAUSES && count; cause++) {
    found.stacks[cause] = heaviest_stack(model->trace, &weights[cause], NULL, 0);
    map_free(&weights[cause]);
  }
  return found;
}
