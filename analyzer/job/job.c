#include "analyzer/job/job.h"

#include <pthread.h>
#include <sched.h>

#include "analyzer/job/meetings.h"
#include "analyzer/job/merge.h"
#include "analyzer/job/process.h"
#include "analyzer/job/verdict.h"
#include "analyzer/job/words.h"
#include "analyzer/trace/files.h"
#include "analyzer/trace/piece.h"
#include "analyzer/util/memory.h"
#include "analyzer/util/progress.h"

// Each worker holds one process's model, so this bounds the memory.
enum { MAX_WORKERS = 8 };

typedef struct {
  TraceFiles files;
  JobOptions options;
  pthread_mutex_t lock;
  pthread_cond_t merged_one;
  size_t taken;
  size_t merged;
  Merge merge;
  Error first_error;
} Job;

static bool take_file(Job *job, size_t *index) {
  pthread_mutex_lock(&job->lock);
  *index = job->taken++;
  pthread_mutex_unlock(&job->lock);
  return *index < job->files.count;
}

// Merging in the order of the files makes the report the same whichever worker is faster.
static void merge_in_turn(Job *job, size_t index, json_t *report, Arrivals *arrivals, bool out_of_scope,
                          const Error *error) {
  pthread_mutex_lock(&job->lock);
  while (job->merged != index) pthread_cond_wait(&job->merged_one, &job->lock);
  if (report) {
    merge_add(&job->merge, report);
    meetings_add(job->merge.meetings, arrivals);
  } else {
    if (!job->first_error.message[0]) job->first_error = *error;
    if (!out_of_scope) merge_add_unreadable(&job->merge, error->message);
  }
  job->merged++;
  if (job->files.count > 1) progress_update("Analyzing processes", job->merged, job->files.count);
  pthread_cond_broadcast(&job->merged_one);
  json_decref(report);
  arrivals_free(arrivals);
  pthread_mutex_unlock(&job->lock);
}

static void *work(void *argument) {
  Job *job = argument;
  for (size_t index; take_file(job, &index);) {
    Error error = {0};
    bool out_of_scope = false;
    Arrivals arrivals = {0};
    json_t *report = process_report(job->files.paths[index], &job->options,
                                    job->files.count > 1 ? &arrivals : NULL, &out_of_scope, &error);
    merge_in_turn(job, index, report, &arrivals, out_of_scope, &error);
  }
  return NULL;
}

static size_t worker_count(size_t files) {
  cpu_set_t cpus;
  size_t count = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? (size_t)CPU_COUNT(&cpus) : 1;
  if (count > MAX_WORKERS) count = MAX_WORKERS;
  return count < files ? count : files;
}

static void run_workers(Job *job) {
  size_t wanted = worker_count(job->files.count);
  job->options.analysis.parallel = job->files.count == 1;
  pthread_t others[MAX_WORKERS];
  size_t started = 0;
  while (started + 1 < wanted && pthread_create(&others[started], NULL, work, job) == 0) started++;
  work(job);
  for (size_t i = 0; i < started; i++) pthread_join(others[i], NULL);
}

static Words scope_words(const AnalysisOptions *scope) {
  Words range = scope->range ? words(" inside the range \"%s\"", scope->range) : words("%s", "");
  Words from = scope->from_s > 0 ? words(" from %g s", scope->from_s) : words("%s", "");
  Words to = scope->to_s > 0 ? words(" up to %g s", scope->to_s) : words("%s", "");
  if (!*range.text && !*from.text && !*to.text) return range;
  return words("In the part%s%s%s, ", range.text, from.text, to.text);
}

json_t *job_report(const char *trace_path, const JobOptions *options, Error *error) {
  Job job = {.options = *options, .lock = PTHREAD_MUTEX_INITIALIZER, .merged_one = PTHREAD_COND_INITIALIZER};
  if (chosen_launch_limit(error) < 0 || !trace_files_list(trace_path, &job.files, error)) return NULL;
  merge_begin(&job.merge);
  run_workers(&job);
  progress_end();
  trace_files_free(&job.files);
  json_t *report = merge_finish(&job.merge);
  if (report) {
    verdict_add(report, options->cell ? "" : scope_words(&options->analysis).text);
  } else {
    *error = job.first_error;
  }
  return report;
}

json_t *job_report_or_nothing(const char *trace_path, const JobOptions *options, Error *error) {
  Error reason;
  if (!trace_nothing_recorded(trace_path, &reason)) return job_report(trace_path, options, error);
  json_t *report = merge_nothing();
  verdict_add_nothing_recorded(report, reason.message);
  return report;
}
