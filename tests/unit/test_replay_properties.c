// Random small programs, replayed with edits, must end when the edited program itself does. The reference is
// the timeline's scheduler, which checks every stream at every call.
#include "analyzer/model/replay.h"
#include "tests/unit/support/timeline.h"
#include "tests/unit/support/unit.h"

enum { PROGRAMS = 90, STEPS = 60, STREAMS = 5, EVENTS = 3, THREADS = 3 };

typedef struct {
  CallSpec spec;
  int64_t gap;
  uint32_t thread;
  bool skipped;
} Move;

typedef struct {
  Move steps[STEPS];
} Program;

static uint32_t below(uint64_t *seed, uint32_t limit) {
  *seed = *seed * 6364136223846793005U + 1442695040888963407U;
  return (uint32_t)(*seed >> 33) % limit;
}

static Program random_program(uint64_t *seed, uint32_t threads) {
  static const CallKind KINDS[] = {KIND_LAUNCH,
                                   KIND_LAUNCH,
                                   KIND_LAUNCH,
                                   KIND_LAUNCH,
                                   KIND_MEMSET,
                                   KIND_COPY,
                                   KIND_CALLBACK,
                                   KIND_EVENT_RECORD,
                                   KIND_EVENT_RECORD,
                                   KIND_STREAM_WAIT_EVENT,
                                   KIND_STREAM_WAIT_EVENT,
                                   KIND_STREAM_SYNC,
                                   KIND_EVENT_SYNC,
                                   KIND_CONTEXT_SYNC,
                                   KIND_FREE_DEVICE,
                                   KIND_ALLOC_DEVICE};
  Program program = {0};
  for (Move *step = program.steps; step < program.steps + STEPS; step++) {
    CallKind kind = step == program.steps ? KIND_LAUNCH : KINDS[below(seed, COUNT_OF(KINDS))];
    step->spec = (CallSpec){.kind = kind, .line = 1, .address = 4096, .blocks = 1};
    step->spec.stream =
        kind == KIND_CONTEXT_SYNC || kind == KIND_FREE_DEVICE ? LEGACY_STREAM : 1 + below(seed, STREAMS);
    step->spec.cost = (1 + below(seed, 40)) * US;
    step->spec.gpu = (1 + below(seed, 400)) * US;
    if (kind != KIND_LAUNCH) step->spec.object = 1 + below(seed, EVENTS);
    if (kind == KIND_COPY) step->spec.flags = COPY_FLAGS(PAGEABLE, DEVICE);
    step->gap = step == program.steps ? 0 : below(seed, 120) * US;
    step->thread = step == program.steps ? MAIN_THREAD
                   : below(seed, 4)      ? step[-1].thread
                                         : 1 + below(seed, threads);
  }
  return program;
}

// The threads take turns: each sleeps until the one before it has made its last call.
static void hand_over(Timeline *timeline, uint32_t thread) {
  int64_t now = timeline_now(timeline);
  timeline_thread(timeline, thread);
  timeline_wait_until(timeline, now, timeline_stack(timeline, 2));
}

static Timeline *run(const Program *program) {
  static const char *const KINDS[STREAMS - 1] = {"blocking", "blocking", "per-thread", "non-blocking"};
  Timeline *timeline = timeline_new();
  for (size_t i = 0; i < COUNT_OF(KINDS); i++) timeline_stream(timeline, KINDS[i]);
  for (const Move *step = program->steps; step < program->steps + STEPS; step++) {
    hand_over(timeline, step->thread);
    timeline_host(timeline, step->gap);
    if (!step->skipped) timeline_call(timeline, step->spec);
  }
  timeline_sync(timeline, 1, 0);
  return timeline;
}

// Changes the program, and states the same change as edits of its recording.
static void change_at_random(Program *program, const Model *model, uint64_t *seed, Edits *edits) {
  for (uint32_t call = 1; call <= STEPS; call++) {
    Move *step = &program->steps[call - 1];
    uint32_t op = model->calls.items[call].op;
    switch (below(seed, 8)) {
      case 0:
        edit_call_cost(edits, call, step->spec.cost = US);
        break;
      case 1:
        // The trace does not show whether a gap's work came before or after the hand-over in it.
        if (call > 1 && step[-1].thread != step->thread) break;
        edit_shorten_gap(edits, call, step->gap);
        step->gap = 0;
        break;
      case 2:
        if (model->ops.items[op].timed)
          edit_op_duration(edits, op, step->spec.gpu = (1 + below(seed, 800)) * US);
        break;
      case 3:
        // A thread's turn keeps its first and last call, by which the model knows of it.
        step->skipped =
            !op && call < STEPS && step[-1].thread == step->thread && step[1].thread == step->thread;
        if (step->skipped) edit_remove_call(edits, call);
        break;
      default:
        break;
    }
  }
}

static int64_t length_of_run(Timeline *timeline) {
  const Model *model = timeline_model(timeline);
  return model->end - model->start;
}

static void an_unedited_replay_ends_as_the_recording_did(void **state) {
  (void)state;
  for (uint64_t number = 1; number <= PROGRAMS; number++) {
    uint64_t seed = number;
    Program program = random_program(&seed, 1 + number % THREADS);
    Timeline *timeline = run(&program);
    Replay *replay = replay_new(timeline_model(timeline));
    assert_int_equal(replay_run(replay, REPLAY_AS_RECORDED, NULL, 0), length_of_run(timeline));
    assert_int_equal(replay_run(replay, REPLAY_EXPLAINED, NULL, 0), length_of_run(timeline));
    replay_free(replay);
    timeline_free(timeline);
  }
}

static void an_edited_replay_ends_as_the_edited_program_does(void **state) {
  (void)state;
  for (uint64_t number = 1; number <= PROGRAMS; number++) {
    uint64_t seed = 1000 + number;
    Program program = random_program(&seed, 1 + number % THREADS);
    Timeline *recorded = run(&program);
    Edits edits = {0};
    change_at_random(&program, timeline_model(recorded), &seed, &edits);
    Timeline *changed = run(&program);
    Replay *replay = replay_new(timeline_model(recorded));
    assert_int_equal(replay_run(replay, REPLAY_AS_RECORDED, &edits, 1), length_of_run(changed));
    replay_free(replay);
    free(edits.items);
    timeline_free(recorded);
    timeline_free(changed);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(an_unedited_replay_ends_as_the_recording_did),
      cmocka_unit_test(an_edited_replay_ends_as_the_edited_program_does),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
