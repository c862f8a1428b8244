#include "analyzer/job/devices.h"

#include "analyzer/job/verdict.h"
#include "analyzer/util/fields.h"
#include "analyzer/util/text.h"

// Programs often touch GPU 0 once before they choose another.
static const double LEAST_SHARE = 0.01;
enum { MOST_LISTED = 16 };

static bool is_working(const json_t *device, const json_t *report) {
  return field_number(device, "busy_s") >
         LEAST_SHARE * field_number(report_main_process(report), "gpu_busy_s");
}

WorkingDevices working_devices(const json_t *report) {
  WorkingDevices working = {0};
  double sum = 0;
  FOR_EACH_ITEM(device, field(report, "devices")) {
    if (!is_working(device, report)) continue;
    working.count++;
    sum += field_number(device, "busy_s");
  }
  if (working.count) working.mean_busy_s = sum / (double)working.count;
  return working;
}

Words devices_words(const json_t *report) {
  if (working_devices(report).count < 2) return words("%s", "");
  const json_t *main = report_main_process(report);
  Words list = words("Each GPU's work");
  if (field_count(report, "processes") > 1) {
    json_t *names = json_pack("[O]", field(main, "name"));
    list = words("%s in %s", list.text, processes_words(report, names).text);
    json_decref(names);
  }
  size_t listed = 0;
  FOR_EACH_ITEM(device, field(report, "devices")) {
    if (!is_working(device, report)) continue;
    if (listed++ == MOST_LISTED) return words("%s, and more; see --json.", list.text);
    double busy = field_number(device, "busy_s");
    list = words("%s%s GPU %lld for %s (%s)", list.text, listed > 1 ? "," : ":", field_int(device, "device"),
                 human_seconds(busy).text, percent_words(busy, field_number(main, "wall_s")).text);
  }
  return words("%s.", list.text);
}
