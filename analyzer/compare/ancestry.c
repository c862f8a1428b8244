#include "analyzer/compare/ancestry.h"

#include <math.h>

#include "analyzer/compare/names.h"
#include "analyzer/compare/pairs.h"
#include "analyzer/job/verdict.h"
#include "analyzer/util/fields.h"
#include "analyzer/util/memory.h"

json_t *findings_and_opportunities(const json_t *report) {
  json_t *all = json_array();
  json_array_extend(all, field(report, "findings"));
  json_array_extend(all, field(report, "opportunities"));
  return all;
}

// What was weighed against a whole run may be a finding now only because it is weighed against its loop.
static json_t *notes_weighed_otherwise(const Runs *runs) {
  json_t *notes = json_array();
  FOR_EACH_ITEM(note, field(runs->before, "notes")) {
    if (predates_loops(runs->before) ||
        (loop_of_findings(runs, note, NULL) && !finding_is_each_step(runs->before, note)))
      json_array_append(notes, note);
  }
  return notes;
}

static json_t *most_alike(json_t *entries, const json_t *name) {
  json_t *best = NULL;
  FOR_EACH_ITEM(entry, entries) {
    if (finding_likeness(entry, name) > (best ? finding_likeness(best, name) : 0)) best = entry;
  }
  return best;
}

// Any number of findings may descend from one entry by their former names, and one from several.
static void link_former_names(json_t *entries, json_t *finding, json_t *links) {
  json_t *names = former_names(finding);
  FOR_EACH_ITEM(name, names) {
    json_t *entry = most_alike(entries, name);
    if (entry) json_array_append_new(links, json_pack("{s:O,s:O}", "before", entry, "after", finding));
  }
  json_decref(names);
}

static bool is_linked(json_t *links, const json_t *finding) {
  FOR_EACH_ITEM(link, links) {
    if (field(link, "after") == finding) return true;
  }
  return false;
}

// By their own names they pair one to one, so that a second fault in the same function is new.
static void link_own_names(json_t *entries, json_t *findings, json_t *links) {
  json_t *unlinked = json_array();
  FOR_EACH_ITEM(finding, findings) {
    if (!is_linked(links, finding)) json_array_append(unlinked, finding);
  }
  json_t *pairs = pair_most_alike(entries, unlinked, finding_likeness);
  FOR_EACH_ITEM(pair, pairs) {
    if (field(pair, "before") && field(pair, "after")) json_array_append(links, pair);
  }
  json_decref(pairs);
  json_decref(unlinked);
}

// Returns objects of {before, after}.
static json_t *link_findings(const Runs *runs, json_t *findings) {
  json_t *links = json_array(), *entries = findings_and_opportunities(runs->before);
  json_t *notes = notes_weighed_otherwise(runs), *both = json_copy(entries);
  json_array_extend(both, notes);
  FOR_EACH_ITEM(finding, predates_loops(runs->before) ? findings : NULL)
  link_former_names(both, finding, links);
  link_own_names(entries, findings, links);
  link_own_names(notes, findings, links);
  json_decref(both);
  json_decref(notes);
  json_decref(entries);
  return links;
}

static bool adopt(json_t *family, json_t *member) {
  if (array_holds(family, member)) return false;
  json_array_append(family, member);
  return true;
}

static double sum_of_costs(json_t *findings) {
  double seconds = 0;
  FOR_EACH_ITEM(finding, findings) seconds += field_number(finding, "recoverable_s");
  return seconds;
}

static Ancestry ancestry_of(const Runs *runs, json_t *links, json_t *finding) {
  json_t *before = json_array(), *after = json_pack("[O]", finding);
  for (bool grew = true; grew;) {
    grew = false;
    FOR_EACH_ITEM(link, links) {
      if (array_holds(after, field(link, "after"))) grew |= adopt(before, field(link, "before"));
      if (array_holds(before, field(link, "before"))) grew |= adopt(after, field(link, "after"));
    }
  }
  Ancestry ancestry = {json_array_size(before) > 0, {sum_of_costs(before), sum_of_costs(after), NULL}};
  const json_t *first = json_array_get(before, 0);
  if (!predates_loops(runs->before)) {
    ancestry.costs = finding_costs(runs, first, finding);
  } else if (json_array_size(before) + json_array_size(after) > 2 ||
             (field_count(finding, "formerly") && !field_is(first, "cause", field_text(finding, "cause")))) {
    // The baseline priced another fix, so a larger saving shows no more than the run's own growth does.
    double growth = later_seconds(runs) - expected_seconds(runs);
    ancestry.costs.after = fmin(ancestry.costs.after, ancestry.costs.before + growth);
  }
  json_decref(before);
  json_decref(after);
  return ancestry;
}

Ancestry *trace_ancestry(const Runs *runs, json_t *findings) {
  json_t *links = link_findings(runs, findings);
  Ancestry *all = allocate(json_array_size(findings) + 1, sizeof *all);
  FOR_EACH_ITEM(finding, findings) all[finding_index] = ancestry_of(runs, links, finding);
  json_decref(links);
  return all;
}
