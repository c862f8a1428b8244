#include "analyzer/render/finding_groups.h"

#include "analyzer/job/verdict.h"
#include "analyzer/util/fields.h"

// Wrong results go with the loops' costs.
FindingGroup finding_group(const json_t *report, const json_t *finding) {
  if (report_judged_loop(report) && field(finding, "recoverable_s") && !finding_is_each_step(report, finding))
    return ONE_OFFS;
  return finding_is_recoverable(finding) || field_true(finding, "blameless") ? EACH_STEP : BEYOND_REACH;
}

const char *finding_group_heading(FindingGroup group) {
  static const char *const HEADINGS[FINDING_GROUPS] = {
      [BEYOND_REACH] = "Lost inside libraries, and not counted as yours to recover",
      [ONE_OFFS] = "Once per run"};
  return HEADINGS[group];
}
