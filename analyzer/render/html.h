// The report as one page that needs no other file. What draws it is under page/.
#pragma once

#include "analyzer/job/job.h"

// `report` must have its totals, and is changed.
void write_html(const char *trace_path, json_t *report, const JobOptions *options, bool with_sources,
                FILE *out);
