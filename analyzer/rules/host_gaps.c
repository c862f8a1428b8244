#include "analyzer/rules/host_gaps.h"

HostWork host_work_before(const Analysis *analysis, const Model *model, uint32_t call) {
  HostWork work = {.total = length_of(call_gap(model, call))};
  const Call *previous = &model->calls.items[model->calls.items[call].previous];
  if (work.total < LONG_GAP || gap_is_claimed(analysis, call) || (previous->marks & MARK_POLLED))
    return (HostWork){0};
  work.total -= call_own_time(model, call, false);
  size_t count;
  const Wake *wakes = call_wakes(model, call, &count);
  for (size_t i = 0; i < count; i++) work.total -= wakes[i].blocked_ns;
  const Wait *waits = call_waits(model, call, &count);
  int64_t longest = 0;
  for (size_t i = 0; i < count; i++) {
    int64_t length = waits[i].end - waits[i].start;
    // What surrounds a wait for a request is the handling of that one request, which nothing can overlap.
    if (waits[i].outside) return (HostWork){0};
    if (waits[i].woken) continue;
    work.waited[waits[i].kind] += length;
    if (length > longest) work.longest_wait_stack = waits[i].stack;
    longest = later(longest, length);
  }
  return work.total < LONG_GAP ? (HostWork){0} : work;
}
