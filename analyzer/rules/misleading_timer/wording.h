// What the rule says of what it found.
#pragma once

#include "analyzer/findings/rule.h"

typedef struct {
  Interval timed, gpu;
  int64_t work_ns;
  uint32_t thread;
} Reading;

void timer_describe(Finding *finding, Toolkit toolkit, const Reading *example, int64_t measured_ns,
                    int64_t work_ns);
