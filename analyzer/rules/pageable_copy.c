// Copies from or to unpinned memory: the driver stages them through a buffer of its own while the host waits.
#include "analyzer/findings/sites.h"
#include "analyzer/rules/pageable_copy/round_trips.h"
#include "analyzer/rules/pageable_copy/wording.h"

enum { LARGE_BYTES = 4 << 20 };
static const int64_t PINNED_CALL_COST = 4 * MICROSECOND, PINNED_LATENCY = 2 * MICROSECOND;

typedef struct {
  Tally tally;
  int64_t blocked, gain;  // the calls' time, and the part of it that pinning alone would save
  uint64_t meant_to_block;
  bool reuses_buffer;
} CopySite;

static bool copies_with(const Call *call, Direction direction, MemoryKind memory) {
  MemoryKind from = call_source_memory(call), to = call_destination_memory(call);
  return call->kind == KIND_COPY && call->op && (direction == UPLOAD ? from : to) == memory &&
         !memory_is_on_host(direction == UPLOAD ? to : from);
}

// Where the program has no large pinned copy, the rate is that of the PCIe generation of the GPU's time.
static void find_pinned_rate(Copies *copies) {
  const Model *model = copies->model;
  for (size_t i = 1; i < model->extras.count; i++) {
    const CallExtra *extra = &model->extras.items[i];
    const Call *call = &model->calls.items[extra->call];
    int64_t time = op_duration(&model->ops.items[call->op]);
    if (!copies_with(call, copies->direction, MEMORY_PINNED) || extra->bytes < LARGE_BYTES || !time) continue;
    if ((double)extra->bytes / (double)time > copies->pinned_rate)
      copies->pinned_rate = (double)extra->bytes / (double)time;
  }
  copies->rate_measured = copies->pinned_rate > 0;
  int64_t generation = model->devices.items[0].capability_major;
  if (!copies->rate_measured) copies->pinned_rate = generation >= 9 ? 50 : generation == 8 ? 24 : 12;
}

static int64_t pinned_time(const Copies *copies, const Call *call) {
  double time = (double)call_extra(copies->model, call)->bytes / copies->pinned_rate;
  int64_t recorded = op_duration(&copies->model->ops.items[call->op]);
  return time < (double)recorded ? earlier(recorded, (int64_t)time + PINNED_LATENCY) : recorded;
}

// Frameworks make a blocking copy out of an asynchronous one and a sync.
static uint32_t sync_right_after(const Model *model, uint32_t copy) {
  uint32_t next = call_next(model, copy);
  if (model->calls.items[next].kind == KIND_EVENT_RECORD) next = call_next(model, next);
  return is_sync(model->calls.items[next].kind) && length_of(call_gap(model, next)) < 100 * MICROSECOND ? next
                                                                                                        : 0;
}

static bool is_candidate(const Copies *copies, uint32_t index) {
  const Call *call = &copies->model->calls.items[index];
  return copies_with(call, copies->direction, MEMORY_PAGEABLE) && call_waits_for_own_op(call) &&
         call_in_scope(call) && !call_is_claimed(copies->analysis, index);
}

static void count_copy(Copies *copies, uint32_t index, Map *device_buffers) {
  const Model *model = copies->model;
  const Call *call = &model->calls.items[index];
  const CallExtra *extra = call_extra(model, call);
  CopySite *site = sites_count(&copies->sites, index);
  site->blocked += call_duration(call);
  // A small copy's own time is latency, which pinning does not change.
  if (extra->bytes > LARGE_BYTES / 64)
    site->gain +=
        later(0, call->end - op_ready(model, call->op) - pinned_time(copies, call) - PINNED_CALL_COST);
  site->meant_to_block += (call->flags & CALL_SYNCHRONOUS) || sync_right_after(model, index);
  int64_t *uses = map_slot(device_buffers, copies->direction == UPLOAD ? extra->address : extra->source);
  site->reuses_buffer |= ++*uses > 8;
}

// A copy that is meant to block, and mostly waits for earlier work, is a sync more than a slow copy.
static bool is_fault(const CopySite *site) {
  return 2 * site->meant_to_block < site->tally.count || 10 * site->gain >= site->blocked;
}

// In a program without kernels, loading is the only loop. It fills each buffer once.
static bool repeats(const Model *model, const CopySite *site) {
  return tally_recurs(model, &site->tally) && (model_computes(model) || site->reuses_buffer);
}

static void pin(const Copies *copies, Finding *finding, uint32_t index) {
  const Model *model = copies->model;
  const Call *call = &model->calls.items[index];
  finding_add_call(finding, index);
  edit_op_duration(&finding->edits, call->op, pinned_time(copies, call));
  edit_op_prompt(&finding->edits, call->op);
  edit_call_cost(&finding->edits, index, PINNED_CALL_COST);
  // The host needs what it downloads, so a wait for that stays.
  if (copies->direction == DOWNLOAD && (call->flags & CALL_SYNCHRONOUS)) return;
  if (call->flags & CALL_SYNCHRONOUS)
    edit_defer_wait(&finding->edits, index);
  else
    edit_no_wait(&finding->edits, index);
  uint32_t sync = sync_right_after(model, index);
  if (!sync || call_site(model, sync) != call_site(model, index)) return;
  finding_claim_call(finding, sync);
  if (copies->direction == UPLOAD) edit_defer_wait(&finding->edits, sync);
}

static void report(Copies *copies, bool habits) {
  const Model *model = copies->model;
  bool upload = copies->direction == UPLOAD;
  Finding *finding = finding_start(copies->analysis, upload ? "upload" : "download");
  double bytes = 0;
  int64_t blocked = 0, copying = 0;
  for (uint32_t index = 1; index < model->calls.count; index++) {
    const CopySite *site = is_candidate(copies, index) ? sites_find(&copies->sites, index) : NULL;
    if (!site || !is_fault(site) || repeats(model, site) != habits) continue;
    const Call *call = &model->calls.items[index];
    pin(copies, finding, index);
    bytes += (double)call_extra(model, call)->bytes;
    blocked += call_duration(call);
    copying += later(1, call->end - op_ready(model, call->op));
  }
  if (finding->count) {
    finding->weighing = habits ? WEIGH_BY_SAVING : WEIGH_START_UP;
    finding->yields_as_note = habits;
    copies_describe(finding, copies, bytes, blocked, copying);
  }
  finding_submit(finding);
}

static void run(Analysis *analysis, const Model *model) {
  if (model->kind_counts[KIND_COPY]) find_round_trips(analysis, model);
  for (Direction direction = UPLOAD; direction < DIRECTIONS && model->kind_counts[KIND_COPY]; direction++) {
    Copies copies = {
        .analysis = analysis, .model = model, .direction = direction, .sites = SITES(model, CopySite)};
    find_pinned_rate(&copies);
    Map device_buffers = {0};
    for (uint32_t index = 1; index < model->calls.count; index++)
      if (is_candidate(&copies, index)) count_copy(&copies, index, &device_buffers);
    map_free(&device_buffers);
    report(&copies, true);
    report(&copies, false);
    sites_free(&copies.sites);
  }
}

const Rule pageable_copy_rule = {.name = "pageable-copy", .needs = NEEDS_GPU_TIMES, .run = run};
