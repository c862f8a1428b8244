#include "analyzer/render/chrome.h"

#include <math.h>

#include "analyzer/findings/places.h"
#include "analyzer/job/rows.h"
#include "analyzer/job/scan.h"
#include "analyzer/job/verdict.h"
#include "analyzer/job/words.h"
#include "analyzer/model/step_sums.h"
#include "analyzer/profile/labels.h"
#include "analyzer/trace/piece.h"
#include "analyzer/util/fields.h"
#include "analyzer/util/map.h"
#include "analyzer/util/memory.h"
#include "analyzer/util/progress.h"

// Slices on one track must nest, so work that overlaps on a stream spreads over this many tracks.
enum { TRACKS_PER_STREAM = 16, FIRST_STREAM_TRACK = 1 << 24 };
// These are added to the track of a thread, and for the steps to that of thread 0.
enum { STEP_TRACKS = 1 << 29, SAMPLE_TRACKS = 1 << 30 };

typedef struct {
  long long pid, tid;
} Track;

typedef struct {
  FILE *out;
  const AnalysisOptions *scope;
  bool started;
  long long last_id;  // of arrows and asynchronous slices, which must differ across processes
  // The process being written:
  Trace *trace;
  long long host_pid, gpu_pid;
  double offset_s;  // of its first call from the job's
  Map devices;      // by stream
  Map track_ends;   // by GPU track, in nanoseconds
} Export;

static long long nanoseconds(double seconds) { return llround(fmin(fmax(seconds, -4e9), 4e9) * 1e9); }

static json_t *microseconds(long long ns) { return json_real((double)ns / 1000); }

static void emit(Export *export, Track track, json_t *event) {
  json_object_set_new(event, "pid", json_integer(track.pid));
  json_object_set_new(event, "tid", json_integer(track.tid));
  // One write for each event is several times faster than Jansson's for each token.
  char *text = json_dumps(event, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
  if (text) fprintf(export->out, "%s\n%s", export->started ? "," : "", text);
  export->started |= text != NULL;
  free(text);
  json_decref(event);
}

static void emit_name(Export *export, Track track, const char *of, json_t *name) {
  emit(export, track,
       json_pack("{s:s,s:s,s:i,s:{s:o}}", "ph", "M", "name", of, "ts", 0, "args", "name", name));
}

static json_t *event_at(const Export *export, const char *phase, const char *category, const char *name,
                        double time) {
  return json_pack("{s:s,s:s,s:o,s:o}", "ph", phase, "cat", category, "name", json_text(name), "ts",
                   microseconds(nanoseconds(time + export->offset_s)));
}

typedef struct {
  const char *category, *name;
  double start_s, seconds;
} Slice;

static void emit_slice(Export *export, Track track, Slice slice, json_t *arguments) {
  json_t *event = event_at(export, "X", slice.category, slice.name, slice.start_s);
  json_object_set_new(event, "dur", microseconds(nanoseconds(slice.seconds)));
  json_object_set_new(event, "args", arguments ? arguments : json_object());
  emit(export, track, event);
}

// For what need not nest. The viewer gives each name its own track.
static void emit_free_slice(Export *export, Slice slice, json_t *arguments) {
  export->last_id++;
  for (int end = 0; end < 2; end++) {
    json_t *event =
        event_at(export, end ? "e" : "b", slice.category, slice.name, slice.start_s + end * slice.seconds);
    json_object_set_new(event, "id2", json_pack("{s:o}", "local", json_formatted("0x%llx", export->last_id)));
    if (!end && arguments) json_object_set(event, "args", arguments);
    emit(export, (Track){export->host_pid, 0}, event);
  }
}

static void emit_arrow_end(Export *export, Track track, const char *phase, double time) {
  json_t *event = event_at(export, phase, "ac2g", "ac2g", time);
  json_object_set_new(event, "id", json_integer(export->last_id));
  if (*phase == 'f') json_object_set_new(event, "bp", json_string("e"));
  emit(export, track, event);
}

static Track stream_track(Export *export, uint32_t stream, int first_lane, Slice slice) {
  long long start = nanoseconds(slice.start_s);
  for (int lane = first_lane;; lane++) {
    Track track = {export->gpu_pid, FIRST_STREAM_TRACK + (long long)stream * TRACKS_PER_STREAM + lane};
    const int64_t *end = map_find(&export->track_ends, track.tid);
    if (end && *end > start && lane + 1 < TRACKS_PER_STREAM) continue;
    if (!end)
      emit_name(export, track, "thread_name",
                json_formatted("GPU %lld stream %u%s", (long long)*map_slot(&export->devices, stream), stream,
                               lane ? " (more)" : ""));
    *map_slot(&export->track_ends, track.tid) = start + nanoseconds(slice.seconds);
    return track;
  }
}

static Track thread_track(const Export *export, uint32_t thread) {
  // Viewers take a thread whose id is its process's for the main one, and ids to be unique on a machine.
  return (Track){export->host_pid, export->host_pid * 4096 + thread};
}

static void emit_work(Export *export, const ScannedCall *call) {
  const char *category = call->kind == KIND_COPY     ? "gpu_memcpy"
                         : call->kind == KIND_MEMSET ? "gpu_memset"
                                                     : "kernel";
  Slice slice = {category, call->work, call->gpu_start_s, call->gpu_seconds};
  Track track = stream_track(export, call->stream, 0, slice);
  json_t *arguments =
      json_pack("{s:I,s:I,s:I}", "correlation", export->last_id, "stream", (json_int_t)call->stream, "device",
                (json_int_t)*map_slot(&export->devices, call->stream));
  if (call->kind == KIND_COPY || call->kind == KIND_MEMSET)
    json_object_set_new(arguments, "bytes", json_integer(call->bytes));
  emit_slice(export, track, slice, arguments);
  emit_arrow_end(export, thread_track(export, call->thread), "s", call->start_s);
  emit_arrow_end(export, track, "f", call->gpu_start_s);
}

// Takes the location.
static void set_line(json_t *arguments, const char *key, json_t *location) {
  if (!json_is_null(location)) json_object_set_new(arguments, key, json_text(place_words(location).text));
  json_decref(location);
}

static void emit_calls(Export *export) {
  Scan *scan = scan_open(export->trace, export->scope);
  for (ScannedCall call; !ferror(export->out) && scan_next(scan, &call);) {
    progress_update("Exporting calls", ++export->last_id, 0);
    json_t *arguments = json_pack("{s:I}", "correlation", export->last_id);
    set_line(arguments, "line", site_location(export->trace, call.stack));
    if (call.result) json_object_set_new(arguments, "result", json_integer(call.result));
    emit_slice(export, thread_track(export, call.thread),
               (Slice){"cuda_runtime", call.api, call.start_s, call.seconds}, arguments);
    if (call.timed) emit_work(export, &call);
  }
  scan_close(scan);
}

typedef enum { ON_THREAD, ON_STREAM } Placement;

static bool is_exported(const Export *export, Slice slice) {
  const AnalysisOptions *scope = export->scope;
  double from_s = piece_judged_from(trace_piece(export->trace), scope->from_s);
  return slice.start_s + slice.seconds >= from_s && (scope->to_s <= 0 || slice.start_s <= scope->to_s);
}

// The query's columns are the thread or stream, the start, the duration and the name. A row without a
// thread gets a track of its own.
static void emit_rows(Export *export, const char *category, Placement placement, const char *sql) {
  double origin = trace_origin_seconds(export->trace);
  FOR_EACH_ROW(row, export->trace, sql) {
    Slice slice = {category, column_text(row, 3), column_seconds(row, 1) - origin,
                   fmax(0, column_seconds(row, 2))};
    if (!is_exported(export, slice)) continue;
    if (slice.start_s < 0) slice = (Slice){category, slice.name, 0, slice.start_s + slice.seconds};
    uint32_t owner = sqlite3_column_int(row, 0);
    if (placement == ON_STREAM) {
      emit_slice(export, stream_track(export, owner, 1, slice), slice, NULL);
    } else if (owner) {
      emit_slice(export, thread_track(export, owner), slice, NULL);
    } else {
      emit_free_slice(export, slice, NULL);
    }
  }
}

static Slice slice_of(const Model *model, const char *category, const char *name, Interval when) {
  when.start = later(when.start, model->origin);
  return (Slice){category, name, to_seconds(when.start - model->origin), to_seconds(length_of(when))};
}

static Track track_beside(const Export *export, uint32_t thread, long long family) {
  return (Track){export->host_pid, thread_track(export, thread).tid + family};
}

static void emit_steps(Export *export, const Model *model) {
  Track track = track_beside(export, 0, STEP_TRACKS);
  if (model->steps.count > 1) emit_name(export, track, "thread_name", json_string("steps"));
  for (uint32_t index = 1; index < model->steps.count; index++) {
    const Step *step = &model->steps.items[index];
    Words name = step->loop > 1 ? words("step %u of loop %u", step->number, step->loop - 1)
                                : words("step %u", step->number);
    Slice slice = slice_of(model, "step", name.text, step->when);
    if (!is_exported(export, slice)) continue;
    StepSums sums = step_sums(model, index);
    json_t *arguments = json_pack("{s:I,s:I,s:I}", "loop", (json_int_t)step->loop - 1, "step",
                                  (json_int_t)step->number, "launches", (json_int_t)sums.launches);
    if (sums.gpu_busy_ns >= 0) json_object_set_new(arguments, "gpu_busy_us", microseconds(sums.gpu_busy_ns));
    set_line(arguments, "line",
             frame_location(trace_site_frame(model->trace, model->loops.items[step->loop].site)));
    emit_slice(export, track, slice, arguments);
  }
}

static void emit_sample(Export *export, Track track, Labels *labels, const Sample *sample) {
  Slice slice = slice_of(labels->model, "host_sample", "running", sample->when);
  if (!is_exported(export, slice)) return;
  Indexes path = {0};
  labels_of_stack(labels, (StackPair){.own = sample->stack, .sampled = true}, false, &path);
  json_t *stack = json_array();
  for (size_t i = 0; i < path.count; i++)
    json_array_append_new(stack, json_string(label_at(labels, path.items[i])->text));
  uint32_t leaf = sample_label(labels, sample);
  if (leaf || path.count) slice.name = label_at(labels, leaf ? leaf : path.items[path.count - 1])->text;
  json_t *arguments = json_pack("{s:o}", "stack", stack);
  set_line(arguments, "line", site_location(export->trace, sample->stack));
  emit_slice(export, track, slice, arguments);
  free(path.items);
}

// A sample may span short calls, so it cannot lie on its thread's own track.
static void emit_samples(Export *export, const Model *model) {
  Labels labels = {.model = model};
  const Samples *samples = model_samples(model);
  for (size_t i = 0; i < samples->count && !ferror(export->out); i++) {
    const Sample *sample = &samples->items[i];
    const Thread *thread = &model->threads.items[sample->thread];
    Track track = track_beside(export, (uint32_t)thread->id, SAMPLE_TRACKS);
    if (!i || sample->thread != sample[-1].thread)
      emit_name(export, track, "thread_name",
                json_formatted("samples of %s (tid %lld)", *thread->name ? thread->name : "thread",
                               (long long)thread->tid));
    emit_sample(export, track, &labels, sample);
  }
  labels_free(&labels);
}

// Loops are found in all that is loaded, so that in a small trace a step has one number in every part.
static void emit_steps_and_samples(Export *export) {
  Model *model = model_load(export->trace, &(ModelOptions){.parallel = true}, &(Error){0});
  if (!model) return;
  emit_steps(export, model);
  emit_samples(export, model);
  model_free(model);
}

static void emit_findings(Export *export, const json_t *report, const json_t *process) {
  FOR_EACH_ITEM(finding, field(report, "findings")) {
    if (!json_equal(field(finding, "process"), field(process, "name"))) continue;
    json_t *arguments = json_pack("{s:o}", "line", json_text(place_words(field(finding, "location")).text));
    field_copy(arguments, finding, "summary");
    field_copy(arguments, finding, "fix");
    Words name = words("Finding %zu: %s", finding_index + 1, field_text(finding, "rule"));
    FOR_EACH_ITEM(span, field(finding, "spans")) {
      double start = json_number_value(json_array_get(span, 0)),
             end = json_number_value(json_array_get(span, 1));
      emit_free_slice(export, (Slice){"finding", name.text, start, end - start}, arguments);
    }
    json_decref(arguments);
  }
}

static void emit_process(Export *export, const json_t *report, const json_t *process) {
  const char *name = field_text(process, "name");
  emit_name(export, (Track){export->host_pid, 0}, "process_name", json_text(name));
  emit_name(export, (Track){export->gpu_pid, 0}, "process_name", json_formatted("%s: GPU", name));
  FOR_EACH_ROW(row, export->trace,
               "SELECT id, printf('%s (tid %d)', coalesce(name, 'thread'), tid) FROM threads") {
    emit_name(export, thread_track(export, sqlite3_column_int(row, 0)), "thread_name",
              json_text(column_text(row, 1)));
  }
  FOR_EACH_ROW(row, export->trace, "SELECT id, device FROM streams") {
    *map_slot(&export->devices, sqlite3_column_int64(row, 0)) = sqlite3_column_int64(row, 1);
  }
  emit_rows(export, "user_annotation", ON_THREAD,
            "SELECT iif(depth IS NULL, NULL, thread_id), start_ns, duration_ns, name"
            " FROM range_log JOIN range_names ON id = name_id ORDER BY start_ns");
  emit_calls(export);
  emit_rows(export, "callback", ON_THREAD,
            "SELECT thread_id, start_ns, duration_ns, 'callback' FROM callback_runs");
  emit_rows(export, "graph_node", ON_STREAM,
            "SELECT c.stream_id, n.start_ns, n.duration_ns, coalesce(f.name, n.kind) FROM node_runs AS n"
            " JOIN (SELECT work_id, stream_id FROM call_log WHERE work_id IN (SELECT work_id FROM node_runs)"
            " GROUP BY work_id) AS c USING (work_id) LEFT JOIN kernel_functions AS f ON f.id = n.function_id"
            " WHERE n.start_ns IS NOT NULL ORDER BY n.start_ns");
  emit_steps_and_samples(export);
  emit_findings(export, report, process);
}

// A launch takes about 600 bytes, and a browser's viewer gives up at around a gigabyte.
static JobOptions with_export_limit(const JobOptions *options, const json_t *report) {
  enum { MOST_LAUNCHES = 1200000, LEAST_FOR_A_PROCESS = 10000 };
  JobOptions limited = *options;
  limited.most_launches =
      later(LEAST_FOR_A_PROCESS, MOST_LAUNCHES / later(1, (int64_t)field_count(report, "processes")));
  return limited;
}

bool write_chrome_trace(const char *trace_path, const json_t *report, const JobOptions *options, FILE *out,
                        size_t *cut_processes, Error *error) {
  JobOptions limited = with_export_limit(options, report);
  double first_s = INFINITY;
  FOR_EACH_ITEM(process, field(report, "processes"))
  first_s = fmin(first_s, field_number(process, "started_unix_s"));
  fprintf(out, "{\"displayTimeUnit\": \"ms\",\n\"distributedInfo\": {\"rank\": %lld},\n\"traceEvents\": [",
          field_int(report_main_process(report), "rank"));
  Export export = {.out = out, .scope = &options->analysis};
  FOR_EACH_ITEM(process, field(report, "processes")) {
    export.trace = process_open(trace_path, process, &limited, error);
    if (!export.trace) return false;
    *cut_processes += trace_piece(export.trace)->is_cut;
    // Processes on different hosts may have the same pid.
    export.host_pid = 2 * (long long)process_index + 1;
    export.gpu_pid = export.host_pid + 1;
    export.offset_s = field_number(process, "started_unix_s") - first_s;
    export.devices = export.track_ends = (Map){0};
    emit_process(&export, report, process);
    map_free(&export.devices);
    map_free(&export.track_ends);
    trace_close(export.trace);
  }
  progress_end();
  fputs("\n]}\n", out);
  return true;
}
