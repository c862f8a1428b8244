#include "analyzer/trace/reports/reports.h"

#include <string.h>

#include "analyzer/util/memory.h"
#include "embed.h"

// clang-format off
#define REPORTS(X) \
  X(apis) X(kernels) X(lines) X(copies) X(latency) X(graphs) X(callbacks) X(allocations) X(memory) \
  X(compiles) X(ranges) X(losses)
// clang-format on

#define X(name) EMBED(name##_sql, "analyzer/trace/reports/" #name ".sql");
REPORTS(X)
#undef X

#define X(name) {#name, name##_sql},
const Report reports[] = {REPORTS(X)};
#undef X

const size_t report_count = COUNT_OF(reports);

const char *report_title(const Report *report, int *length) {
  const char *title = report->sql + strlen("-- ");
  *length = (int)strcspn(title, "\n");
  return title;
}
