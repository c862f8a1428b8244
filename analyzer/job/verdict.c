#include "analyzer/job/verdict.h"

#include <math.h>

#include "analyzer/findings/rule.h"
#include "analyzer/job/alerts.h"
#include "analyzer/job/devices.h"
#include "analyzer/job/group.h"
#include "analyzer/job/hang.h"
#include "analyzer/job/history.h"
#include "analyzer/job/words.h"
#include "analyzer/rules/registry.h"
#include "analyzer/util/fields.h"
#include "analyzer/util/memory.h"
#include "analyzer/util/text.h"
#include "record.h"

// Every job of ranks communicates; below these it is the usual price of that.
static const double LEAST_PEER_WAIT_SHARE = 1.0 / 3, LEAST_PEER_WAIT_SECONDS = 0.05;

// A verdict names what takes this much of the run, fault or not.
static const double NOTABLE_SHARE = 0.25;

// GPUs that on average work for less of the time in which any does are not kept busy together.
static const double TOGETHER_SHARE = 0.8;

static const char *const STATUS_NAMES[] = {
    [STATUS_IMBALANCED] = "imbalanced", [STATUS_COMMUNICATION_BOUND] = "communication-bound",
    [STATUS_FINDINGS] = "findings",     [STATUS_EMPTY] = "empty",
    [STATUS_FAILED] = "failed",         [STATUS_INCOMPLETE] = "incomplete",
    [STATUS_GPU_BOUND] = "gpu-bound",   [STATUS_HEALTHY] = "healthy"};

Status verdict_status(const json_t *report) {
  Status status = STATUS_FINDINGS;
  while (status < STATUS_HEALTHY && !field_is(report, "status", STATUS_NAMES[status])) status++;
  return status;
}

json_t *report_main_process(const json_t *report) {
  FOR_EACH_ITEM(process, field(report, "processes")) {
    if (field_true(process, "main")) return process;
  }
  return NULL;
}

static bool any_has(json_t *items, const char *flag) {
  FOR_EACH_ITEM(item, items) {
    if (field_true(item, flag)) return true;
  }
  return false;
}

size_t report_count_role(const json_t *report, const char *role) {
  size_t count = 0;
  FOR_EACH_ITEM(process, field(report, "processes")) count += field_is(process, "role", role);
  return count;
}

// `not_checked` also lists what no trace can show, which is no rule.
static bool skipped_a_rule(const json_t *report) {
  FOR_EACH_ITEM(check, field(report, "not_checked")) {
    for (const Rule *const *rule = RULES; *rule; rule++) {
      if (field_is(check, "rule", (*rule)->name)) return true;
    }
  }
  return false;
}

// The least among the ranks: what one waits beyond that is no communication, but another's delay.
static double peer_wait_share(const json_t *report) {
  double least = 1;
  FOR_EACH_ITEM(process, field(report, "processes")) {
    if (field_is(process, "role", "helper")) continue;
    double wait = process_nccl_time(process), start_up = process_time(process, "start-up");
    double steady = field_number(process, "wall_s") - start_up - process_time(process, "outside-input") -
                    process_time(process, "tracing");
    // A run that is nearly all start-up is bound by that.
    if (wait < fmax(LEAST_PEER_WAIT_SECONDS, start_up / 10)) return 0;
    least = fmin(least, wait / fmax(wait, steady));
  }
  return least;
}

bool report_is_partial(const json_t *report) {
  FOR_EACH_ITEM(process, field(report, "processes")) {
    if (field(process, "judged")) return true;
  }
  return false;
}

bool report_has_windows(const json_t *report) { return any_has(field(report, "processes"), "seen_in_part"); }

bool report_lacks_length(const json_t *report) {
  return field_true(report, "partial") || report_has_windows(report) || history_opening(report);
}

static Status judge(const json_t *report) {
  json_t *processes = field(report, "processes");
  bool used_gpu = any_has(processes, "used_gpu");
  if (field_count(report, "findings")) return STATUS_FINDINGS;
  if ((!used_gpu && !any_has(processes, "compiled")) || field_number(report, "wall_s") <= 0)
    return STATUS_EMPTY;
  if (any_has(field(report, "alerts"), "failure")) return STATUS_FAILED;
  if (field(report, "straggler") || field(report, "late_in_turn_s")) return STATUS_IMBALANCED;
  if (peer_wait_share(report) >= LEAST_PEER_WAIT_SHARE) return STATUS_COMMUNICATION_BOUND;
  if (!used_gpu || field_number(report, "gpu_busy_s") <= 0 || field_count(report, "losses") ||
      field_count(report, "unreadable") || skipped_a_rule(report) || report_is_partial(report) ||
      any_has(field(report, "notes"), "wrong_results"))
    return STATUS_INCOMPLETE;
  return field_true(report, "gpu_bound") ? STATUS_GPU_BOUND : STATUS_HEALTHY;
}

static bool is_one_worker(const json_t *report) { return report_count_role(report, "worker") == 1; }

static Words gpu_words(const json_t *report) {
  if (!any_has(field(report, "processes"), "used_gpu"))
    return words(field_count(report, "losses") ? ", and no GPU work was recorded"
                                               : " and gave the GPU no work");
  if (!field(report, "gpu_busy_s")) return words("; the trace lacks GPU times");
  WorkingDevices devices = working_devices(report);
  bool ranks = report_count_role(report, "rank") > 0;
  double busy = field_number(report, "gpu_busy_s");
  Words who = words(ranks ? "on average a rank's GPU" : "the GPU");
  if (devices.count > 1 && is_one_worker(report)) {
    who = words("on average each of its %zu GPUs", devices.count);
    busy = devices.mean_busy_s;
  } else if (devices.count > 1) {
    who = words("on average at least one of a %s's GPUs", ranks ? "rank" : "process");
  }
  return words("; %s worked for %s (%s)", who.text, human_seconds(busy).text,
               percent_words(busy, field_number(report, "wall_s")).text);
}

static bool recording_ended_early(const json_t *report) {
  FOR_EACH_ITEM(loss, field(report, "losses")) {
    if (field_is(loss, "kind", "size-limit") || field_is(loss, "kind", "write-failed")) return true;
  }
  return false;
}

json_t *report_judged_loop(const json_t *report) {
  return field_true(field(report, "loop"), "brief") ? NULL : field(report, "loop");
}

bool finding_is_each_step(const json_t *report, const json_t *finding) {
  const json_t *loop = json_array_get(field(report, "loops"), (size_t)field_int(finding, "loop"));
  return field(finding, "loop") && !field_true(loop, "brief");
}

static Words loop_opening(const json_t *report, const json_t *loop) {
  double start = field_number(loop, "start_s");
  FOR_EACH_ITEM(other, field(report, "loops")) {
    if (field(other, "start_s")) start = fmin(start, field_number(other, "start_s"));
  }
  double start_up = fmin(start, field_number(report_main_process(report), "wall_s") -
                                    field_number(loop, "steps") * field_number(loop, "step_s"));
  Words after = start_up >= 0.1 && !report_is_partial(report) && !history_opening(report)
                    ? words(", after %s of start-up", human_seconds(start_up).text)
                    : words("%s", "");
  if (field_number(loop, "step_s") > 2 * field_number(loop, "median_step_s") &&
      field_count(loop, "slow_steps"))
    after = words("%s; most take %s", after.text, human_seconds(field_number(loop, "median_step_s")).text);
  if (!field(loop, "gpu_step_s"))
    return words("%s%s; the trace lacks GPU times.", loop_words(loop).text, after.text);
  double gpu = field_number(loop, "gpu_step_s");
  return words("%s%s. %s for %s of each (%s).", loop_words(loop).text, after.text,
               working_devices(report).count > 1 ? "At least one GPU works" : "The GPU works",
               human_seconds(gpu).text, percent_words(gpu, field_number(loop, "step_s")).text);
}

static json_t *describe_run(const json_t *report, const char *opening) {
  if (verdict_status(report) == STATUS_EMPTY && field(field(report, "history"), "windows") &&
      field_int(field(field(report, "history"), "totals"), "launches"))
    return json_formatted("%s%s window of watch mode shows any GPU work. A short run needs the default mode.",
                          opening, *opening ? "no" : "No");
  if (verdict_status(report) == STATUS_EMPTY && any_has(field(report, "processes"), "always_paused"))
    return json_string(
        "Recording never started: --capture-range waits for cudaProfilerStart, --paused for `cuwhy start`, "
        "and --delay for its time.");
  const json_t *main = report_main_process(report);
  size_t ranks = report_count_role(report, "rank"), workers = report_count_role(report, "worker");
  double wall = field_number(report, "wall_s");
  Words size = ranks         ? words(" on %zu ranks", ranks)
               : workers > 1 ? words(" in %zu processes", workers)
                             : words("%s", "");
  if (report_is_partial(report)) opening = "In the last part, which alone was judged, ";
  if (!*opening && recording_ended_early(report)) opening = "In the part that was recorded, ";
  if (!*opening && history_opening(report)) opening = history_opening(report);
  bool is_cell = field(main, "cell") != NULL;
  if (report_judged_loop(report))
    return json_formatted(
        "%s%s%s%s: %s", opening, field_text(main, is_cell ? "cell" : "program"), size.text,
        field_is(main, "ending", "running") && !is_cell && !history_opening(report) ? " has run so far" : "",
        loop_opening(report, field(report, "loop")).text);
  return json_formatted("%s%s %s %s%s%s.", opening, field_text(main, is_cell ? "cell" : "program"),
                        field_is(main, "ending", "running") && !is_cell ? "has run" : "ran",
                        human_seconds(wall).text, size.text, gpu_words(report).text);
}

bool finding_is_recoverable(const json_t *finding) {
  return !field_is(finding, "fix_in", "nowhere") && !field_true(finding, "blameless");
}

// A loop's findings are told by what a step could take, and the others by what they cost once.
static Words gain_words(const json_t *report) {
  const json_t *loop = report_judged_loop(report);
  double total = field_number(report, "recoverable_s"), in_loop = 0, once = 0;
  const json_t *beyond = NULL;
  FOR_EACH_ITEM(finding, field(report, "findings")) {
    if (!finding_is_recoverable(finding))
      beyond = beyond ? beyond : finding;
    else if (!finding_is_each_step(report, finding))
      once += field_number(finding, "recoverable_s");
    else if (json_array_get(field(report, "loops"), (size_t)field_int(finding, "loop")) == loop)
      in_loop += field_number(finding, "recoverable_s");
  }
  double untraced = field_number(loop, "untraced_step_s"), fixed = field_number(loop, "fixed_step_s");
  if (loop && in_loop > 0 && fixed < untraced) {
    Words plain = untraced < 0.95 * field_number(loop, "step_s")
                      ? words(", against about %s untraced", human_seconds(untraced).text)
                      : words("%s", "");
    Words more = 4 * once >= in_loop
                     ? words(" Its %s costs are worth about %s.",
                             history_opening(report) ? "occasional" : "one-off", human_seconds(once).text)
                     : words("%s", "");
    return words("A step could take %s%s.%s", human_seconds(fixed).text, plain.text, more.text);
  }
  if (beyond) {
    const char *why = field_true(beyond, "blameless")
                          ? "It loses time to a busy machine, through no fault of its own"
                          : "It loses time inside a library, where cuwhy knows no fix from outside";
    return total > 0 ? words("%s. About %s can be recovered otherwise.", why, human_seconds(total).text)
                     : words("%s.", why);
  }
  if (total <= 0) return words("%s", "");
  if (!loop || once < total / 2) return words("About %s can be recovered.", human_seconds(total).text);
  // What came once in a part of the run may come often in the rest.
  return words("Its steps %s, but about %s can be recovered %s.",
               field_true(report, "gpu_bound") ? "are GPU-bound" : "have no fault", human_seconds(total).text,
               history_opening(report) ? "in that part alone" : "once per run");
}

static const json_t *entry_with_cause(const json_t *report, const char *cause) {
  for (const char *const *list = (const char *[]){"findings", "notes", NULL}; *list; list++)
    FOR_EACH_ITEM(entry, field(report, *list)) {
      if (field_is(entry, "cause", cause)) return entry;
    }
  return NULL;
}

// A job that dies matters more than one that is slow.
static const char *memory_warning(const json_t *report) {
  return entry_with_cause(report, "out-of-memory") ? "It ran out of GPU memory."
         : entry_with_cause(report, "leak")        ? "Its GPU memory grows from step to step."
                                                   : "";
}

static json_t *conclude_from_findings(const json_t *report) {
  static const char wrong[] = "It may compute or measure something wrong.";
  bool is_wrong = any_has(field(report, "findings"), "wrong_results");
  size_t count = field_count(report, "findings");
  Words gain = gain_words(report);
  if (*gain.text) return json_formatted("%s%s%s", is_wrong ? wrong : "", is_wrong ? " " : "", gain.text);
  if (is_wrong) return json_string(wrong);
  if (count == 1 && field_is(json_array_get(field(report, "findings"), 0), "cause", "leak"))
    return json_string("No lost time was found.");
  return json_formatted("It %s %zu finding%s.",
                        field_true(report, "gpu_bound") ? "is GPU-bound, and has" : "has", count,
                        count == 1 ? "" : "s");
}

static json_t *conclude_from_peer_waits(const json_t *report) {
  Words share = percent_words(peer_wait_share(report), 1);
  // Where the ranks' windows never overlap, waiting cannot be told from transfer.
  if (!report_count_role(report, "rank") || (report_has_windows(report) && !field(report, "collectives")))
    return json_formatted(
        "It is held up by communication or by a slower peer: NCCL kernels take %s of its working time.",
        share.text);
  return json_formatted(
      "It is bound by communication: NCCL kernels take at least %s of each rank's working time. Send less, "
      "or "
      "overlap it with computing.",
      share.text);
}

static double judged_seconds(const json_t *report) {
  const json_t *loop = report_judged_loop(report);
  return loop ? field_number(loop, "steps") * field_number(loop, "step_s") : field_number(report, "wall_s");
}

static json_t *conclude_from_gpu_work(const json_t *report) {
  WorkingDevices devices = working_devices(report);
  if (devices.count > 1 &&
      devices.mean_busy_s < TOGETHER_SHARE * field_number(report_main_process(report), "gpu_busy_s"))
    return json_string(
        "It is GPU-bound, but its GPUs often wait while another works: sharing the work better may make it "
        "faster.");
  const json_t *loop = report_judged_loop(report);
  double wall = judged_seconds(report), waiting = process_time(loop ? loop : report, "outside-input");
  if (waiting >= NOTABLE_SHARE * wall)
    return json_formatted("It waits for input for %s of its time, and is GPU-bound while it works.",
                          percent_words(waiting, wall).text);
  if (!loop && process_time(report, "start-up") >= NOTABLE_SHARE * wall)
    return json_formatted("Apart from %s of start-up, it is GPU-bound.",
                          human_seconds(process_time(report, "start-up")).text);
  const json_t *offer = json_array_get(field(report, "opportunities"), 0);
  if (offer && finding_is_each_step(report, offer))
    return json_formatted("It is GPU-bound, and one change to the GPU's work could save about %s a step.",
                          human_seconds(field_number(offer, "step_recoverable_s")).text);
  if (offer)
    return json_formatted("It is GPU-bound, and one change to the GPU's work could save about %s.",
                          human_seconds(field_number(offer, "recoverable_s")).text);
  return json_string("It is GPU-bound: only less or faster GPU work would make it much faster.");
}

// The main process's largest noted cost, other than start-up as a whole.
static const json_t *costliest_note(const json_t *report) {
  const json_t *costliest = NULL;
  FOR_EACH_ITEM(note, field(report, "notes")) {
    FOR_EACH_ITEM(name, field(note, "processes")) {
      if (json_equal(name, field(report_main_process(report), "name")) &&
          field_number(note, "recoverable_s") > field_number(costliest, "recoverable_s"))
        costliest = note;
    }
  }
  return costliest;
}

static json_t *conclude_without_fault(const json_t *report) {
  double wall = field_number(report, "wall_s"), copying = field_number(report, "gpu_copy_s");
  const json_t *note = costliest_note(report), *loop = report_judged_loop(report);
  double noted = field_number(note, "recoverable_s"),
         waiting = process_time(loop ? loop : report, "outside-input");
  if (copying >= fmax(NOTABLE_SHARE * wall, field_number(report, "gpu_work_s")))
    return json_formatted("No fault recurs, but its time goes into copies: they take %s, and its kernels %s.",
                          human_seconds(copying).text,
                          human_seconds(field_number(report, "gpu_work_s")).text);
  if (noted >= NOTABLE_SHARE * wall && !finding_is_each_step(report, note))
    return json_formatted("No fault recurs, but %s of it went into %s%s.", human_seconds(noted).text,
                          cause_words(field_text(note, "rule")).text, at_words(field(note, "location")).text);
  if (entry_with_cause(report, "leak") || field(field(report, "history"), "slowdown"))
    return json_string("No lost time was found.");
  if (2 * waiting > judged_seconds(report))
    return json_formatted("It looks healthy, and waits for input for %s of its time.",
                          percent_words(waiting, judged_seconds(report)).text);
  const json_t *slow = json_array_get(field(loop, "slow_steps"), 0);
  double excess =
      field_number(slow, "count") * (field_number(slow, "step_s") - field_number(loop, "median_step_s"));
  if (slow && excess >= NOTABLE_SHARE * judged_seconds(report) && !field_is(slow, "cause", "gpu-busy"))
    return json_formatted(
        "No fault recurs often enough to judge, but slow steps add %s, which is %s of its loop.",
        human_seconds(excess).text, percent_words(excess, judged_seconds(report)).text);
  if (loop ? field(loop, "gpu_step_s") && 2 * field_number(loop, "gpu_step_s") < field_number(loop, "step_s")
           : 2 * process_time(report, "gpu-idle") > wall)
    return json_string(
        "The GPU mostly waits for the host, but no single fix that cuwhy knows would gain much.");
  if (field_count(report, "opportunities"))
    return json_string("It has no fault, but its GPU work could be shorter.");
  if (!loop && 2 * process_time(report, "start-up") > wall)
    return json_formatted("It looks healthy, but %s of this run is start-up.",
                          percent_words(process_time(report, "start-up"), wall).text);
  return json_string("It looks healthy: nothing found is worth fixing.");
}

static json_t *conclude(const json_t *report) {
  switch (verdict_status(report)) {
    case STATUS_FINDINGS:
      return conclude_from_findings(report);
    case STATUS_EMPTY:
      return json_string(*memory_warning(report) ? "That was before any GPU work."
                                                 : "There is nothing to judge.");
    case STATUS_FAILED:
      if (hang_is_certain(report)) return json_string("No lost time was found before that.");
      return json_string("No lost time was found, but the run was not clean.");
    case STATUS_IMBALANCED:
      if (!field(report, "straggler"))
        return json_formatted("It is imbalanced: now one rank is late and now another, which costs %s.",
                              human_seconds(field_number(report, "late_in_turn_s")).text);
      return json_formatted("It is imbalanced: rank %lld sets the pace.",
                            field_int(field(report, "straggler"), "rank"));
    case STATUS_COMMUNICATION_BOUND:
      return conclude_from_peer_waits(report);
    case STATUS_INCOMPLETE:
      if (any_has(field(report, "notes"), "wrong_results"))
        return json_string("No lost time was found, but it may compute something wrong: see the note.");
      return json_string("No fault was found, but not everything could be checked.");
    case STATUS_GPU_BOUND:
      return conclude_from_gpu_work(report);
    case STATUS_HEALTHY:
      break;
  }
  return conclude_without_fault(report);
}

static void add_sentences(json_t *report, json_t *run) {
  json_t *on_time = conclude(report);
  const char *warning = memory_warning(report);
  if (!*warning && hang_is_certain(report)) warning = "It got stuck in a collective.";
  if (!*warning && field(report, "mismatch")) warning = "Its ranks call different collectives.";
  if (!*warning && field_is(field(report, "hang"), "state", "running"))
    warning = "It is waiting in a collective, and may be stuck.";
  if (!*warning && field(field(report, "history"), "slowdown")) warning = "It has slowed down.";
  json_t *conclusion = json_formatted("%s%s%s", warning, *warning ? " " : "", json_string_value(on_time));
  json_decref(on_time);
  json_object_set_new(report, "verdict",
                      json_formatted("%s %s", json_string_value(run), json_string_value(conclusion)));
  json_object_set_new(report, "conclusion", conclusion);
  json_decref(run);
}

static bool lacks_line(json_t *items) {
  FOR_EACH_ITEM(item, items) {
    if (field(item, "location") && !field(field(item, "location"), "line")) return true;
  }
  return false;
}

static json_t *hints(const json_t *report) {
  json_t *hints = json_array();
  if (lacks_line(field(report, "findings")) || lacks_line(field(report, "alerts")) ||
      (field_true(report, "gpu_bound") && lacks_line(field(report, "top_gpu_work"))))
    json_array_append_new(
        hints,
        json_string(
            "Build with -g to get file and line in place of a function. It does not slow the program."));
  if (field_true(report, "gpu_bound") && !field_true(report_main_process(report), "graph_nodes") &&
      field_is(json_array_get(field(report, "top_gpu_work"), 0), "kind", "graph"))
    json_array_append_new(hints, json_string("Record with --graph-nodes to see the kernels inside a graph."));
  if (field_true(report, "gpu_bound") && report_count_role(report, "rank"))
    json_array_append_new(
        hints,
        json_string("The ncu command is one rank's: start it with your launcher, in place of that rank's."));
  if (field_true(report, "gpu_bound") && field(report_main_process(report), "cell"))
    json_array_append_new(
        hints, json_string("For the ncu command, put the cell's code and what it needs into a script."));
  return hints;
}

// Nsight Compute on the costliest kernel, past its first launches where it has many.
static json_t *ncu_command(const json_t *report) {
  const json_t *top = json_array_get(field(report, "top_gpu_work"), 0);
  if (!top || !field_true(report, "gpu_bound")) return json_null();
  const char *command = field_text(report_main_process(report), "command"),
             *kernel = field_text(top, "mangled_name");
  if (!*command || ends_with(command, CUT_MARK)) command = "YOUR_COMMAND";
  if (field(report_main_process(report), "cell")) command = "python YOUR_SCRIPT.py";
  if (!*kernel || ends_with(kernel, CUT_MARK)) return json_formatted("ncu --launch-count 20 %s", command);
  char *quoted = shell_word(kernel);
  json_t *line =
      json_formatted("ncu --set full --kernel-name-base mangled --kernel-name %s %s--launch-count 1 %s",
                     quoted, field_int(top, "count") >= 20 ? "--launch-skip 5 " : "", command);
  free(quoted);
  return line;
}

static void add_judgement(json_t *report) {
  json_object_set_new(report, "partial", json_boolean(report_is_partial(report)));
  json_object_set_new(report, "alerts", report_alerts(report));
  json_object_set_new(report, "status", json_string(STATUS_NAMES[judge(report)]));
  json_object_set_new(report, "hints", hints(report));
  json_object_set_new(report, "next_command", ncu_command(report));
}

void verdict_add(json_t *report, const char *opening) {
  add_judgement(report);
  add_sentences(report, describe_run(report, opening));
}

void verdict_add_nothing_recorded(json_t *report, const char *reason) {
  add_judgement(report);
  add_sentences(report, json_formatted("Nothing was recorded: %s.", reason));
}
