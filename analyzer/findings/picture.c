// Pictures of a finding's evidence.
#include <math.h>

#include "analyzer/findings/occurrences.h"
#include "analyzer/util/fields.h"

enum { MAX_LANES = 12, MAX_BARS = 160, SHOWN_OCCURRENCES = 8 };

static void replace_picture(Finding *finding, json_t *picture) {
  json_decref(finding->picture);
  finding->picture = picture;
}

void picture_lanes(Finding *finding, const char *title) {
  replace_picture(finding, json_pack("{s:s,s:o,s:[]}", "kind", "lanes", "title", json_text(title), "lanes"));
}

void picture_series(Finding *finding, const char *title, const char *x_label, const char *y_label) {
  replace_picture(finding, json_pack("{s:s,s:o,s:s,s:s,s:[]}", "kind", "series", "title", json_text(title),
                                     "x_label", x_label, "y_label", y_label, "series"));
}

// The items of a lane or series; NULL where the picture has too many already.
static json_t *items_named(json_t *list, const char *name, const char *items_key) {
  json_t *text = json_text(name), *found = NULL;
  FOR_EACH_ITEM(item, list) {
    if (json_equal(field(item, "name"), text)) found = item;
  }
  if (!found && list && json_array_size(list) < MAX_LANES) {
    found = json_pack("{s:O,s:[]}", "name", text, items_key);
    json_array_append_new(list, found);
  }
  json_decref(text);
  return field(found, items_key);
}

void picture_bar(Finding *finding, const char *lane, Interval when, const char *label, BarStyle style) {
  static const char *const STYLES[] = {"gpu", "host", "wait", "fault"};
  const Model *model = finding->analysis->model;
  json_array_append_new(
      items_named(field(finding->picture, "lanes"), lane, "bars"),
      json_pack("{s:o,s:o,s:o,s:s}", "start_at_s", moment_json(model, when.start), "end_at_s",
                moment_json(model, when.end), "label", json_text(label), "style", STYLES[style]));
}

void picture_point(Finding *finding, const char *series, double x, double y) {
  if (isfinite(x) && isfinite(y))
    json_array_append_new(items_named(field(finding->picture, "series"), series, "points"),
                          json_pack("[f,f]", x, y));
}

static bool clip(Interval *bar, Interval window) {
  *bar = (Interval){later(bar->start, window.start), earlier(bar->end, window.end)};
  return length_of(*bar) > 0;
}

// Returns where it had to stop, for want of room.
static int64_t draw_threads(Finding *finding, const Model *model, Interval window) {
  size_t drawn = 0;
  for (uint32_t index = 1; index < model->calls.count; index++) {
    const Call *call = &model->calls.items[index];
    if (call->end <= window.start) continue;
    if (call->start > window.end + length_of(window)) break;
    if (drawn >= MAX_BARS) return earlier(call->start, window.end);
    char lane[32];
    snprintf(lane, sizeof lane, "thread %lld", (long long)model->threads.items[call->thread].tid);
    Interval gap = call_gap(model, index), bar = {call->start, call->end};
    if (finding_has_claimed(finding, index, true) && clip(&gap, window))
      picture_bar(finding, lane, gap, "host work", BAR_FAULT);
    BarStyle style = call_wait_ns(model, index) ? BAR_WAIT : BAR_HOST;
    if (!clip(&bar, window)) continue;
    picture_bar(finding, lane, bar, call_name(model, index),
                finding_has_claimed(finding, index, false) ? BAR_FAULT : style);
    drawn++;
  }
  return window.end;
}

static void draw_streams(Finding *finding, const Model *model, Interval window) {
  size_t drawn = 0;
  for (uint32_t index = 1; index < model->ops.count && drawn < MAX_BARS; index++) {
    const Op *op = &model->ops.items[index];
    Interval bar = {op->start, op->end};
    if (!op->timed || !clip(&bar, window)) continue;
    picture_bar(finding, stream_text(model, op->stream).text, bar, op_text(model, index).text,
                finding_has_claimed(finding, op->call, false) ? BAR_FAULT : BAR_GPU);
    drawn++;
  }
}

void picture_timeline(Finding *finding, const char *title) {
  const Occurrences *occurrences = finding->occurrences;
  if (!occurrences->span_count) return;
  finding_sort_spans(finding);
  size_t middle = occurrences->span_count / 2;
  Interval span = occurrences->spans[middle];
  int64_t period =
      middle ? (span.start - occurrences->spans[middle - 1].start) / (int64_t)occurrences->stride : 0;
  period = later(period, length_of(span));
  Interval window = {span.start - period / 2, span.start + (SHOWN_OCCURRENCES - 1) * period};
  picture_lanes(finding, title);
  window.end = draw_threads(finding, finding->analysis->model, window);
  draw_streams(finding, finding->analysis->model, window);
}
