// The groups in which the text and the page show findings, in their order.
#pragma once

#include <jansson.h>

typedef enum { EACH_STEP, BEYOND_REACH, ONE_OFFS, FINDING_GROUPS } FindingGroup;

FindingGroup finding_group(const json_t *report, const json_t *finding);
const char *finding_group_heading(FindingGroup group);  // NULL for the first
