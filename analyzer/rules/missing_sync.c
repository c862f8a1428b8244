// Two streams that use the same memory with nothing to order them.

#include "analyzer/findings/rule.h"
#include "analyzer/rules/missing_sync/races.h"
#include "analyzer/rules/missing_sync/wording.h"

enum { MOST_REPORTED = 10, MOST_RELATED = 3 };

// One missing wait between two streams shows at every line that uses the memory.
static bool same_streams(const Pair *a, const Pair *b) {
  if (a->graph_launch != b->graph_launch) return false;
  uint32_t one = a->first.mark.stream, other = a->second.mark.stream;
  return (one == b->first.mark.stream && other == b->second.mark.stream) ||
         (other == b->first.mark.stream && one == b->second.mark.stream);
}

// One that is listed with another has no counts left.
static bool is_open(const Race *race) { return race->seen || race->unseen; }

static int most_seen_first(const void *left, const void *right) {
  const Race *a = left, *b = right;
  return a->seen != b->seen ? COMPARE(b->seen, a->seen)
                            : COMPARE(a->example.second.call, b->example.second.call);
}

static void report(Analysis *analysis, const Model *model, Races *races) {
  ARRAY_SORT(*races, most_seen_first);
  size_t reported = 0;
  for (Race *race = races->items, *end = race + races->count; race < end && reported < MOST_REPORTED;
       race++) {
    if (!is_open(race)) continue;
    Finding *finding = race_describe(analysis, model, race);
    size_t related = 0;
    for (Race *rest = race + 1; rest < end; rest++) {
      if (!is_open(rest) || !same_streams(&race->example, &rest->example)) continue;
      if (related++ < MOST_RELATED)
        finding_relate(finding, "also unordered", access_call(model, &rest->example.second)->blamed_stack);
      rest->seen = rest->unseen = 0;
    }
    finding_submit(finding);
    reported++;
  }
}

static void run(Analysis *analysis, const Model *model) {
  Races races = races_find(model);
  if (races.count) report(analysis, model, &races);
  races_free(&races);
}

const Rule missing_sync_rule = {"missing-sync", NEEDS_GPU_TIMES | NEEDS_EVERY_CALL | NEEDS_ARGUMENTS, run};
