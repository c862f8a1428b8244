// What the rule says of what it found.
#pragma once

#include "analyzer/findings/rule.h"

void default_stream_describe_barrier(Finding *finding, size_t streams, int64_t waited);
void default_stream_describe_sharing(Finding *finding, size_t threads);
