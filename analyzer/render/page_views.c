#include "analyzer/render/page_views.h"

#include "analyzer/job/verdict.h"
#include "analyzer/profile/flame.h"
#include "analyzer/profile/phases.h"
#include "analyzer/render/timeline.h"
#include "analyzer/util/fields.h"
#include "analyzer/util/progress.h"

static const json_t *shown_process(const json_t *report) {
  FOR_EACH_ITEM(process, field(report, "processes")) {
    if (json_equal(field(process, "name"), field(field(report, "straggler"), "process"))) return process;
  }
  return report_main_process(report);
}

// The report's step is the main process's, so it is found by its number.
static const Step *typical_step(const Model *model, const json_t *report) {
  long long number = field_int(field(field(report, "loop"), "typical_step"), "step");
  uint32_t loop = longest_loop(model);
  for (const Step *step = model->steps.items + 1; step < model->steps.items + model->steps.count; step++)
    if (step->loop == loop && step->number == number) return step;
  return NULL;
}

static json_t *step_timeline(const Model *model, const Step *step) {
  double from_s = to_seconds(step->when.start - model->origin),
         to_s = to_seconds(step->when.end - model->origin);
  json_t *timeline = timeline_between(model->trace, from_s, to_s);
  json_object_update_new(
      timeline,
      json_pack("{s:I,s:f,s:f,s:o}", "step", (json_int_t)step->number, "start_s", from_s, "end_s", to_s,
                "phases", phases_during(model, model->calls.items[step->first_call].thread, step->when)));
  return timeline;
}

void add_page_views(const char *trace_path, json_t *report, const JobOptions *options) {
  const json_t *process = shown_process(report);
  const AnalysisOptions *scope = &options->analysis;
  Error error;
  Trace *trace = process_open(trace_path, process, options, &error);
  if (!trace) return;
  json_t *timeline = timeline_overview(trace, scope);
  json_object_set(timeline, "process", field(process, "name"));
  json_object_set_new(report, "timeline", timeline);
  Model *model = model_load(trace, &(ModelOptions){scope->from_s, scope->to_s, scope->range, true}, &error);
  if (model) json_object_set_new(report, "flames", flame_graphs(model));
  const Step *step = model ? typical_step(model, report) : NULL;
  if (step) json_object_set_new(report, "step_timeline", step_timeline(model, step));
  model_free(model);
  trace_close(trace);
  progress_end();
}
