#include "analyzer/rules/gpu_idle/wording.h"

#include <string.h>

#include "analyzer/findings/advice.h"
#include "analyzer/model/samples.h"

static const struct {
  const char *name, *doing, *fix;
} TEXTS[CAUSES] = {
    [COMPUTING] = {"host-work", "computes",
                   "Do that work ahead of time on other threads or processes, so that the next piece is "
                   "ready when the GPU is; or move it to the GPU."},
    [IN_LIBRARY] = {"host-work", "is inside a library",
                    "None that cuwhy knows from outside: this is the framework's own work for each call. "
                    "Larger batches spread it over more items."},
    [REMEDIED] = {"host-work", "is inside a library", ""},
    [EXCHANGING] = {"host-work", "waits for other ranks",
                    "Exchange less or less often, or start the exchange without blocking and give the GPU "
                    "other work until it is done."},
    [LOADING] = {"host-work", "loads data on the thread that feeds the GPU",
                 "Have workers load the batches ahead of time."},
    [SLEEPING] = {"sleep", "sleeps or waits",
                  "Take that wait off the thread that feeds the GPU: fetch the next pieces ahead of time on "
                  "other threads."},
    [READING] =
        {"input", "reads input",
         "Read ahead on other threads, so that the next piece is in memory when the GPU is ready for it."},
    [PRODUCER] =
        {"slow-producer", "waits for another thread or process",
         "Make the producer keep up: give it more workers and a deeper queue, or less work for each item."},
    [GIL] = {"gil", "waits for Python's GIL",
             "Move the other thread's Python work into a process, or have it rest between its rounds, so "
             "that the launching thread need not wait for the GIL."}};

const char *idle_cause_name(Cause cause) { return TEXTS[cause].name; }

static void advise(Finding *finding, Cause cause, const Gap *example, uint32_t own_stack) {
  finding_fix(finding, "%s", TEXTS[cause].fix);
  if (cause == PRODUCER) finding_remedy(finding, example->wait_stack, FOR_SLOW_LOADER);
  if (cause == LOADING) finding_remedy(finding, finding_stack(finding), FOR_UNAIDED_LOADER);
  if ((cause == REMEDIED || cause == EXCHANGING) &&
      !finding_remedy(finding, finding_stack(finding), FOR_HOST_WORK))
    finding_remedy(finding, own_stack, FOR_HOST_WORK);
  if (cause == IN_LIBRARY && !finding_unfixable_in_package(finding)) finding->fix_in = FIX_NOWHERE;
}

static void summarize(Finding *finding, const Model *model, Cause cause, const Gap *example, const Gap *sum) {
  int64_t count = (int64_t)finding->count;
  const Call *next = &model->calls.items[example->call];
  uint32_t after = model->calls.items[next->previous].blamed_stack;
  Phrase from = place_text(model, after), to = place_text(model, next->blamed_stack);
  bool one_line = strcmp(from.text, to.text) == 0 || call_is_delegated(model, example->call);
  bool awaits_loader = cause == PRODUCER && (stack_traits(model, example->wait_stack).flags & TRAIT_LOADING);
  finding_summary(finding, "The GPU sat idle for %s, %s times, while the host %s for %s",
                  human_duration(sum->idle / count).text, human_count(count).text,
                  awaits_loader ? "waits for the data loader's workers" : TEXTS[cause].doing,
                  human_duration(sum->work / count).text);
  if (!example->stack) {
    finding_summary(finding, "%s between %s %s %s.", finding->summary,
                    one_line ? "two CUDA calls" : from.text, one_line ? "at" : "and", to.text);
    if (!one_line) finding_relate(finding, "the last CUDA call before the gap", after);
    return;
  }
  finding_summary(finding, "%s%s.", finding->summary,
                  cause == GIL ? ", which this line of another thread holds" : " at this line");
  if (trace_site(model->trace, next->blamed_stack) != trace_site(model->trace, example->stack))
    finding_relate(finding, cause == GIL ? "the thread that waits" : "the CUDA call that comes late",
                   next->blamed_stack);
}

void idle_describe(Finding *finding, const Model *model, Cause cause, const Gap *example, const Gap *sum) {
  summarize(finding, model, cause, example, sum);
  advise(finding, cause, example, model->calls.items[example->call].stack);
  if (cause == COMPUTING && !model_samples(model)->count)
    finding_fix(finding,
                "%s To see which line takes the time, record with sampling, which is full mode's default.",
                finding->fix);
  evidence_seconds(finding, "host_work_s", sum->work);
  evidence_seconds(finding, "gpu_idle_s", sum->idle);
  if (cause == EXCHANGING) evidence_seconds(finding, "waits_for_ranks_s", sum->work);
  if (cause >= SLEEPING && !example->stack)
    finding_relate(finding, "where the host waits", example->wait_stack);
  finding_relate_other_sites(finding, example->stack ? "also takes such time" : "also ends such a gap");
  picture_timeline(finding, "The GPU waits for the host");
}

static void add_evidence(Finding *finding, const Pauses *pauses) {
  evidence_seconds(finding, "paused_s", pauses->total);
  evidence_seconds(finding, "longest_pause_s", pauses->longest);
  picture_timeline(finding, "The GPU waits for the host");
}

void collections_describe(Finding *finding, const Pauses *pauses) {
  finding_summary(finding,
                  "Python's garbage collector stops the launching thread for %s in all, and for up to %s at "
                  "a time. This line sets it off most often.",
                  human_duration(pauses->total).text, human_duration(pauses->longest).text);
  // A long pause is a walk through the old objects, and short ones are the young ones'.
  if (pauses->longest > 10 * MILLISECOND)
    finding_fix(finding,
                "Take what lives for the whole run out of the collector's sight. After set-up, just before "
                "the loop:\ngc.collect(); gc.freeze()");
  else
    finding_fix(finding, "Have it run less often. Before the loop:\ngc.freeze(); gc.set_threshold(100_000)");
  add_evidence(finding, pauses);
}

void no_core_describe(Finding *finding, const Pauses *pauses) {
  finding->fix_in = FIX_IN_MACHINE;
  finding_summary(finding,
                  "The launching thread was ready to run, but had no core, for %s in all and for up to %s at "
                  "a time. The machine is busy: this line is not at fault.",
                  human_duration(pauses->total).text, human_duration(pauses->longest).text);
  finding_fix(finding,
              "Give the job cores of its own, or raise its CPU quota. If its own workers take them, use "
              "fewer, and set OMP_NUM_THREADS.");
  add_evidence(finding, pauses);
}
