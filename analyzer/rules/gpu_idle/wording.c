#include "analyzer/rules/gpu_idle/wording.h"

#include <string.h>

void idle_describe(Finding *finding, const Model *model, Cause cause, const Gap *example, const Gap *sum) {
  static const char *const DOING[CAUSES] = {"computes", "sleeps or waits", "reads input",
                                            "waits for another thread or process", "waits for Python's GIL"};
  static const char *const FIXES[CAUSES] = {
      "Do that work ahead of time on other threads or processes, so that the next piece is ready when the "
      "GPU is; or move it to the GPU.",
      "Take that wait off the thread that feeds the GPU: fetch the next pieces ahead of time on other "
      "threads.",
      "Read ahead on other threads, so that the next piece is in memory when the GPU is ready for it.",
      "Make the producer keep up: give it more workers and a deeper queue (in a DataLoader: num_workers, "
      "prefetch_factor, persistent_workers), or less work for each item.",
      "Move the other threads' Python work into processes, so that this thread can launch without waiting "
      "for the GIL."};
  int64_t count = (int64_t)finding->count;
  uint32_t after = model->calls.items[model->calls.items[example->call].previous].blamed_stack;
  Phrase from = place_text(model, after),
         to = place_text(model, model->calls.items[example->call].blamed_stack);
  bool one_line = strcmp(from.text, to.text) == 0;
  finding_summary(finding, "The GPU sat idle for %s, %s times, while the host %s for %s between %s %s %s.",
                  human_duration(sum->idle / count).text, human_count(count).text, DOING[cause],
                  human_duration(sum->work / count).text, one_line ? "two CUDA calls" : from.text,
                  one_line ? "at" : "and", to.text);
  finding_fix(finding, "%s", FIXES[cause]);
  evidence_seconds(finding, "host_work_s", sum->work);
  evidence_seconds(finding, "gpu_idle_s", sum->idle);
  if (!one_line) finding_relate(finding, "the last CUDA call before the gap", after);
  if (cause != COMPUTING) finding_relate(finding, "where the host waits", example->wait_stack);
  finding_relate_other_sites(finding, "also ends such a gap");
  picture_timeline(finding, "The GPU waits for the host");
}
