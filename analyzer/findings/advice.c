#include "analyzer/findings/advice.h"

#include <string.h>

#include "analyzer/findings/occurrences.h"
#include "analyzer/software/platform.h"

Traits finding_traits(const Finding *finding) {
  return stack_traits(finding->analysis->model, finding_stack(finding));
}

void finding_advise(Finding *finding, Advice advice) {
  finding_fix(finding, "%s", advice_for(advice, finding_traits(finding).toolkit));
}

const Remedy *stack_remedy(const Model *model, uint32_t stack, Situation situation) {
  Frame frames[MAX_STACK_FRAMES];
  return frames_remedy(frames, trace_stack(model->trace, stack, frames, MAX_STACK_FRAMES), situation);
}

bool finding_remedy(Finding *finding, uint32_t stack, Situation situation) {
  const Remedy *remedy = stack_remedy(finding->analysis->model, stack, situation);
  if (remedy) finding_fix(finding, "%s", remedy->text);
  return remedy;
}

static const Frame *package_line(const Model *model, uint32_t site) {
  const Frame *line = trace_site_frame(model->trace, site);
  return line && line->origin == ORIGIN_LIBRARY && within_packages(line->file) ? line : NULL;
}

const Frame *stack_package_line(const Model *model, uint32_t stack) {
  return package_line(model, trace_resolve(model->trace, stack)->library_site);
}

Phrase package_text(const Frame *line) {
  const char *path = within_packages(line->file);
  Phrase name;
  snprintf(name.text, sizeof name.text, "%.*s", (int)strcspn(path, "/."), path);
  return name;
}

Phrase package_line_text(const Frame *line) {
  Phrase place;
  snprintf(place.text, sizeof place.text, "%s:%u", within_packages(line->file), line->line);
  return place;
}

bool finding_fix_in_package(Finding *finding) {
  const Frame *line = package_line(finding->analysis->model, finding_library_site(finding));
  if (!line) return false;
  finding->fix_in = FIX_IN_LIBRARY;
  finding_fix(finding,
              "The code belongs to %s, so the edit is not in your program: try a newer release, or report %s "
              "there. What it needs: %.*s",
              package_text(line).text, package_line_text(line).text, (int)strcspn(finding->fix, "\n"),
              finding->fix);
  return true;
}

void finding_unfixable_at(Finding *finding, const Frame *line) {
  finding->fix_in = FIX_NOWHERE;
  finding_fix(
      finding,
      "None that cuwhy knows from outside: the code belongs to %s. Try a newer release, or report %s there.",
      package_text(line).text, package_line_text(line).text);
}

bool finding_unfixable_in_package(Finding *finding) {
  const Frame *line = package_line(finding->analysis->model, finding_library_site(finding));
  if (line) finding_unfixable_at(finding, line);
  return line;
}

void finding_offer(Finding *finding, const char *may_change, const char *assumption) {
  finding->weighing = WEIGH_OPPORTUNITY;
  int length = (int)strcspn(finding->fix, "\n");
  finding_summary(finding, "%s The saving assumes %s.", finding->summary, assumption);
  finding_fix(finding, "%.*s %s%s", length, finding->fix, may_change, finding->fix + length);
  evidence_text(finding, "may_change", may_change);
  evidence_text(finding, "assumes", assumption);
  finding_relate_other_sites(finding, "also has such work");
}
