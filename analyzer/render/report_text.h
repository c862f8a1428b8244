// A report for people to read.
#pragma once

#include "analyzer/render/document.h"

// With `all`, also every note, and the evidence and stack of each finding.
void write_report(Document *document, const json_t *report, bool all);

// Parts of it, for other verbs.
void write_alerts(Document *document, const json_t *report);
void write_finding(Document *document, const json_t *report, const json_t *finding, const char *label);
void write_not_checked(Document *document, const json_t *report);
