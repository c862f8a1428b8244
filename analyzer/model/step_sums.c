#include "analyzer/model/step_sums.h"

StepSums step_sums(const Model *model, uint32_t index) {
  const Step *step = &model->steps.items[index];
  StepSums sums = {.gpu_busy_ns = model->timed_work_count ? intervals_overlap(model->busy, step->when) : -1};
  const Call *end = model->calls.items + model->calls.count;
  for (const Call *call = model->calls.items + step->first_call; call < end && call->step == index; call++) {
    sums.calls++;
    sums.launches += call_launches(call) && call->op;
  }
  return sums;
}

uint32_t call_library_site(const Model *model, uint32_t index) {
  const Call *call = &model->calls.items[index];
  uint32_t site = trace_resolve(model->trace, call->stack)->library_site;
  return site ? site : trace_resolve(model->trace, call->blamed_stack)->library_site;
}
