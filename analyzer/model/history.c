#include "analyzer/model/history.h"

#include <math.h>

#include "analyzer/model/build.h"
#include "analyzer/model/history_readings.h"
#include "analyzer/model/search.h"

static const double ALIKE_RATIO = 1.1;
// A beat that should have come this often in the steps that were seen, and never did, is another loop's.
enum { MISSED_BEATS = 3 };

typedef struct {
  Builder *builder;
  Map counts;                         // of the calls in and between steps, by beat and loop
  Map sliced_beats, sliced_launches;  // likewise, in the slices
  Readings readings;
  size_t after_last;                     // the place after the latest reading with a new beat
  double launches[MOST_MAIN_LOOPS + 1];  // among those calls
} Reader;

static uint64_t function_beat(uint32_t function) { return 2 * (uint64_t)function; }
static uint64_t api_beat(uint32_t api) { return 2 * (uint64_t)api + 1; }
static uint64_t count_key(uint64_t beat, uint32_t loop) { return beat * (MOST_MAIN_LOOPS + 1) + loop; }

static const Reading *last_beaten(const Reader *reader) {
  static const Reading NONE;
  return reader->after_last ? &reader->readings.items[reader->after_last - 1] : &NONE;
}

// What comes between two steps of a loop is the work of a loop around it, which may have given the beat.
static uint32_t loop_around(const Model *model, uint32_t last_step) {
  const Step *last = &model->steps.items[last_step], *next = last + 1;
  bool goes_on = last_step && next < ARRAY_END(model->steps) && next->loop == last->loop;
  return goes_on && !model_pauses_between(model, model->calls.items[last->first_call].start,
                                          model->calls.items[next->first_call].start)
             ? last->loop
             : 0;
}

static void count_calls(Reader *reader, const Model *model) {
  for (uint32_t index = 1, last_step = 0; index < model->calls.count; index++) {
    const Call *call = &model->calls.items[index];
    if (call->step) last_step = call->step;
    uint32_t loop = call->step ? call_loop(model, index) : loop_around(model, last_step);
    if (!loop || (call->flags & CALL_CAPTURED)) continue;
    uint64_t beat =
        call->kind == KIND_LAUNCH ? function_beat(call_shape(model, index)->function) : api_beat(call->api);
    ++*map_slot(&reader->counts, count_key(beat, loop));
    reader->launches[loop] += call->kind == KIND_LAUNCH || call->kind == KIND_GRAPH_LAUNCH;
  }
}

// Loops can share a beat, as training and evaluation do. The slice then belongs to the one that has about as
// many launches for each beat, or else to the one with most beats. 0 for none.
static uint32_t loop_of_slice(const Reader *reader, const Reading *last, const Reading *now) {
  const Model *model = reader->builder->model;
  double each_beat =
      fmax(0, now->totals.launches - last->totals.launches) / (double)(now->beats - last->beats);
  uint32_t best = 0;
  int64_t most = 0;
  double least_distance = INFINITY;
  for (uint32_t loop = 1; now->beat && loop <= model->main_loop_count; loop++) {
    const int64_t *count = map_find(&reader->counts, count_key(now->beat, loop));
    if (!count) continue;
    double ratio = (1 + each_beat) / (1 + reader->launches[loop] / (double)*count);
    double distance = fmax(ALIKE_RATIO, fmax(ratio, 1 / ratio));
    if (distance > least_distance || (distance == least_distance && *count <= most)) continue;
    best = loop;
    most = *count;
    least_distance = distance;
  }
  return best;
}

void totals_add(Totals *sum, const Totals *part, double factor) {
  sum->launches += factor * part->launches;
  sum->wait_ns += factor * part->wait_ns;
  sum->allocations += factor * part->allocations;
  sum->allocation_ns += factor * part->allocation_ns;
  sum->compiles += factor * part->compiles;
  sum->compile_ns += factor * part->compile_ns;
}

static void add_slice(Reader *reader, const Reading *now) {
  Model *model = reader->builder->model;
  const Reading *last = last_beaten(reader);
  Slice slice = {.when = {last->time, now->time},
                 .loop = loop_of_slice(reader, last, now),
                 .beat = now->beat,
                 .shows_pace = model->mode != MODE_WATCH || now->window_ns == last->window_ns,
                 .totals = now->totals};
  if (!slice.loop || now->paused_ns != last->paused_ns) return;
  slice.beats = now->beats - last->beats;
  totals_add(&slice.totals, &last->totals, -1);
  *map_slot(&reader->sliced_beats, count_key(slice.beat, slice.loop)) += slice.beats;
  *map_slot(&reader->sliced_launches, count_key(slice.beat, slice.loop)) +=
      (int64_t)fmax(0, slice.totals.launches);
  ARRAY_PUSH(model->history->slices, slice);
  for (size_t at = reader->after_last; at < reader->readings.count; at++)
    reader->readings.items[at].loop = slice.loop;
}

static unsigned rivals_of(const Reader *reader, const Reading *before, const Reading *now) {
  if (now->beat != before->beat || now->beats <= before->beats) return 0;
  double each_beat = (now->totals.launches - before->totals.launches) / (double)(now->beats - before->beats);
  unsigned rivals = 0;
  for (uint32_t loop = 1; loop <= reader->builder->model->main_loop_count; loop++)
    if (!map_find(&reader->counts, count_key(now->beat, loop)) &&
        reader->launches[loop] >= MISSED_BEATS * each_beat)
      rivals |= 1U << loop;
  return rivals;
}

static int64_t count_in(Row row, int column) {
  return later(0, earlier(row_int(row, column), INT64_C(1) << 60));
}

static void take_reading(void *context, Row row) {
  Reader *reader = context;
  Model *model = reader->builder->model;
  if (!model->history) {
    model->history = allocate(1, sizeof *model->history);
    count_calls(reader, model);
  }
  const int64_t *api = map_find(&reader->builder->api_by_id, (uint64_t)row_int(row, 2));
  Reading now = {.beat = row_id(row, 1) ? function_beat(row_id(row, 1))
                         : api          ? api_beat((uint32_t)(*api / KIND_COUNT))
                                        : 0,
                 .beats = count_in(row, 3),
                 .window_ns = count_in(row, 5),
                 .paused_ns = count_in(row, 6),
                 .totals = {(double)count_in(row, 7), (double)count_in(row, 8), (double)count_in(row, 9),
                            (double)count_in(row, 10), (double)count_in(row, 11), (double)count_in(row, 12)}};
  History *history = model->history;
  history->totals = now.totals;
  history->end = model_time(model, row_int(row, 0));
  history->window_ns = now.window_ns;
  history->paused_ns = now.paused_ns;
  int64_t beat_time = row_is_null(row, 4) ? 0 : model_time(model, row_int(row, 4));
  Reading last = *last_beaten(reader);
  bool has_beaten = beat_time > last.time && now.beats > last.beats;
  now.time = has_beaten ? beat_time : history->end;
  if (reader->readings.count) now.rivals = rivals_of(reader, ARRAY_END(reader->readings) - 1, &now);
  ARRAY_PUSH(reader->readings, now);
  if (!has_beaten) return;
  if (now.beat == last.beat) add_slice(reader, &now);
  reader->after_last = reader->readings.count;
}

// Of a beat that is rarer than a step, each stretch of seen steps may hold one too many or too few. Within
// that doubt, the launches tell its rate better.
static double beats_in_step(const Reader *reader, const Slice *slice) {
  const Loop *loop = &reader->builder->model->loops.items[slice->loop];
  uint64_t key = count_key(slice->beat, slice->loop);
  double seen = (double)*map_find(&reader->counts, key),
         launches = (double)*map_find(&reader->sliced_launches, key);
  if (seen >= loop->count || launches <= 0 || reader->launches[slice->loop] <= 0) return seen / loop->count;
  double by_launches =
      reader->launches[slice->loop] * (double)*map_find(&reader->sliced_beats, key) / launches;
  double doubt = (double)reader->builder->model->run_count;
  return fmax(seen - doubt, fmin(seen + doubt, by_launches)) / loop->count;
}

static bool is_of_a_judged_loop(const Reader *reader, uint64_t beat) {
  for (uint32_t loop = 1; loop <= reader->builder->model->main_loop_count; loop++)
    if (map_find(&reader->counts, count_key(beat, loop))) return true;
  return false;
}

static void measure_other_loops(const Reader *reader, const Model *model) {
  History *history = model->history;
  if (model->steps.count < 2) return;
  const Reading *beaten = reader->readings.items;
  for (const Reading *now = beaten + 1; now < ARRAY_END(reader->readings); now++) {
    bool is_other = now[-1].time >= model->asked.start && now->time <= model->asked.end && now->beat &&
                    !now->loop && !now->is_filled && now->paused_ns == now[-1].paused_ns &&
                    !is_of_a_judged_loop(reader, now->beat);
    // Start-up can launch much in little time.
    if (is_other && now[-1].time >= model->steps.items[1].when.start)
      history->other_launches += fmax(0, now->totals.launches - now[-1].totals.launches);
    if (now->beats <= beaten->beats) continue;
    if (is_other && now->beat == beaten->beat && now->paused_ns == beaten->paused_ns)
      history->other_ns += length_of((Interval){beaten->time, now->time});
    beaten = now;
  }
  history->other_launches = fmin(history->other_launches, history->totals.launches);
}

static void complete_slices(Reader *reader, Model *model) {
  double steps[MOST_MAIN_LOOPS + 1] = {0};
  for (Slice *slice = model->history->slices.items; slice < ARRAY_END(model->history->slices); slice++)
    slice->steps = (double)slice->beats / beats_in_step(reader, slice);
  history_fill_gaps(model, &reader->readings);
  measure_other_loops(reader, model);
  for (Slice *slice = model->history->slices.items; slice < ARRAY_END(model->history->slices); slice++) {
    slice->steps_before = steps[slice->loop];
    steps[slice->loop] += slice->steps;
  }
}

double history_steps_until(const Model *model, uint32_t loop, int64_t time) {
  const History *history = model->history;
  size_t after;
  FIRST_NOT(after, history->slices.count, history->slices.items[at].when.start <= time);
  while (after && history->slices.items[after - 1].loop != loop) after--;
  if (!after) return 0;
  const Slice *slice = &history->slices.items[after - 1];
  return slice->steps_before +
         slice->steps * fmin(1, (double)(time - slice->when.start) / (double)length_of(slice->when));
}

static void number_steps(Model *model) {
  uint32_t unseen[MOST_MAIN_LOOPS + 1] = {0};
  for (Step *step = model->steps.items + 1; step < ARRAY_END(model->steps); step++) {
    int64_t start = model->calls.items[step->first_call].start;
    if (step->run != step[-1].run) {
      double number = fmin(history_steps_until(model, step->loop, start) + 1, INT32_MAX);
      unseen[step->loop] = (uint32_t)later(unseen[step->loop], (int64_t)number - step->seen);
    }
    step->number = step->seen + unseen[step->loop];
  }
}

void load_history(Builder *builder) {
  Model *model = builder->model;
  Reader reader = {.builder = builder};
  if (!rows_visit(
          trace_db(model->trace),
          "time_ns, beat_function_id, beat_api_id, beats, beat_ns, window_ns, paused_ns, launches, wait_ns,"
          " allocations, allocation_ns, compiles, compile_ns",
          "history", take_reading, &reader))
    model->damaged = true;
  if (model->history) complete_slices(&reader, model);
  map_free(&reader.counts);
  map_free(&reader.sliced_beats);
  map_free(&reader.sliced_launches);
  free(reader.readings.items);
  if (model->history && model->has_pauses) number_steps(model);
}

void history_free(History *history) {
  if (history) free(history->slices.items);
  free(history);
}
