#include "tests/unit/support/reports.h"

#include <stdlib.h>

#include "analyzer/job/merge.h"
#include "analyzer/job/verdict.h"

json_t *parse(const char *format, ...) {
  char text[4096];
  va_list values;
  va_start(values, format);
  vsnprintf(text, sizeof text, format, values);
  va_end(values);
  for (char *at = text; (at = strchr(at, '\''));) *at = '"';
  json_t *json = json_loads(text, 0, NULL);
  assert_non_null(json);
  return json;
}

json_t *fault(const char *rule, int line, double seconds) {
  return parse(
      "{'rule': '%s', 'cause': 'some-cause', 'count': 10, 'recoverable_s': %f, 'summary': 'Slow.',"
      " 'location': {'file': '/src/train.py', 'line': %d, 'function': 'step'}}",
      rule, seconds, line);
}

json_t *fake_process(FakeProcess process) {
  static int pid;
  json_t *findings = json_array(), *time = json_array();
  double lost = 0;
  for (json_t **finding = process.findings; finding < process.findings + 3 && *finding; finding++) {
    double seconds = field_number(*finding, "recoverable_s");
    json_array_append_new(time,
                          parse("{'cause': '%s', 'seconds': %f}", field_text(*finding, "rule"), seconds));
    json_array_append_new(findings, *finding);
    lost += seconds;
  }
  double rest = process.wall_s - process.peer_wait_s - lost;
  json_array_append_new(time,
                        parse("{'cause': '%s', 'seconds': %f}", process.no_gpu ? "other" : "gpu-busy", rest));
  json_array_append_new(time, parse("{'cause': 'peer-wait', 'seconds': %f}", process.peer_wait_s));
  pid++;
  json_t *report = parse(
      "{'wall_s': %f, 'gpu_busy_s': %f, 'recoverable_s': %f, 'process': {'name': 'p%d', 'pid': %d,"
      " 'program': 'train.py', 'host': 'node', 'ending': 'exit', 'started_unix_s': %f, 'used_gpu': %s}}",
      process.wall_s, process.no_gpu ? 0 : rest, lost, pid, pid, process.start_s,
      process.no_gpu ? "false" : "true");
  if (process.rank >= 0) json_object_set_new(field(report, "process"), "rank", json_integer(process.rank));
  json_object_set_new(report, "findings", findings);
  json_object_set_new(report, "time", time);
  return report;
}

json_t *job_of(json_t *const *reports) {
  Merge merge;
  merge_begin(&merge);
  for (; *reports; reports++) {
    merge_add(&merge, *reports);
    json_decref(*reports);
  }
  json_t *report = merge_finish(&merge);
  verdict_add(report, "");
  return report;
}
