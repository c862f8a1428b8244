// When calls return and ops run. It shares no code with the replay, whose tests use it as their reference.
#include "tests/unit/support/timeline_state.h"

enum {
  USUAL_COST = 3000,
  AFTER_CALL = 3000,
  AFTER_OP = 1000,
  DEPTH = 1024,
  WAKE_UP = 20000,
  SMALL_COPY = 64 << 10
};

int64_t timeline_now(const Timeline *timeline) { return timeline->clocks[timeline->thread]; }
void timeline_host(Timeline *timeline, int64_t ns) { timeline->clocks[timeline->thread] += ns; }

void timeline_thread(Timeline *timeline, uint32_t thread) {
  if (thread >= MAX_TEST_THREADS) abort();
  if (!timeline->started[thread]) {
    timeline->started[thread] = true;
    timeline->clocks[thread] = timeline_now(timeline);
    timeline_sql(timeline, "INSERT INTO threads (id, tid, name) VALUES (%u, %u, 'app')", thread,
                 100 + thread);
  }
  timeline->thread = thread;
}

void timeline_wait(Timeline *timeline, const char *kind, int64_t ns, uint32_t stack) {
  timeline_sql(timeline, "INSERT INTO waits VALUES (%u, %lld, %lld, %Q, %u)", timeline->thread,
               TIMELINE_ORIGIN + timeline_now(timeline), ns, kind, stack);
  timeline_host(timeline, ns);
}

void timeline_wait_until(Timeline *timeline, int64_t time, uint32_t stack) {
  if (time > timeline_now(timeline))
    timeline_wait(timeline, "thread", time + WAKE_UP - timeline_now(timeline), stack);
}

// When all that the stream's next op must follow has ended; with `all`, all of its device's work.
static int64_t drained(const Timeline *timeline, const TestStream *stream, bool all) {
  int64_t end = stream->end;
  for (size_t i = 1; (all || stream->legacy || stream->blocking) && i < timeline->streams.count; i++) {
    const TestStream *other = &timeline->streams.items[i];
    if (other->device == stream->device &&
        (all || (stream->legacy && other->blocking) || (stream->blocking && other->legacy)))
      end = later(end, other->end);
  }
  return end;
}

static bool is_work(CallKind kind) {
  return kind == KIND_LAUNCH || kind == KIND_COPY || kind == KIND_MEMSET || kind == KIND_GRAPH_LAUNCH;
}

static bool is_blocking_copy(const CallSpec *spec) {
  Call call = {.flags = (uint16_t)spec->flags};
  MemoryKind from = call_source_memory(&call), to = call_destination_memory(&call);
  bool synchronous = (spec->flags & CALL_SYNCHRONOUS) && (from != MEMORY_DEVICE || to != MEMORY_DEVICE);
  return spec->kind == KIND_COPY &&
         (synchronous || to == MEMORY_PAGEABLE || (from == MEMORY_PAGEABLE && spec->bytes > SMALL_COPY));
}

static void run_op(Timeline *timeline, const CallSpec *spec, TestStream *stream, Made *made) {
  bool blocks = is_blocking_copy(spec);
  size_t queued = stream->work_ends.count;
  if (!blocks && is_work(spec->kind) && queued >= DEPTH)
    made->host.end = later(made->host.start, stream->work_ends.items[queued - DEPTH]) + spec->cost;
  int64_t start = later((blocks ? made->host.start : made->host.end) + AFTER_CALL,
                        drained(timeline, stream, false) + AFTER_OP);
  if (spec->kind == KIND_CALLBACK) start = later(start, timeline->callback_thread_end + AFTER_OP);
  made->gpu = (Interval){start + spec->delay, start + spec->delay + spec->gpu};
  stream->end = made->gpu.end;
  if (spec->kind == KIND_CALLBACK)
    timeline->callback_thread_end = stream->end;
  else
    ARRAY_PUSH(stream->work_ends, stream->end);
  if (blocks) made->host.end = stream->end + spec->cost;
}

static void schedule(Timeline *timeline, CallSpec *spec, Made *made) {
  TestStream *stream = &timeline->streams.items[spec->stream];
  int64_t *event = &timeline->events[spec->object % MAX_TEST_EVENTS], awaited = 0;
  switch (spec->kind) {
    case KIND_EVENT_RECORD:
      *event = stream->end = later(made->host.end, drained(timeline, stream, false));
      break;
    case KIND_STREAM_WAIT_EVENT:
      stream->end = later(later(made->host.end, *event), drained(timeline, stream, false));
      break;
    case KIND_ALLOC_POOL:
    case KIND_FREE_POOL:
      stream->end = later(made->host.end, drained(timeline, stream, false));
      break;
    case KIND_EVENT_SYNC:
      awaited = *event;
      break;
    case KIND_STREAM_SYNC:
      awaited = drained(timeline, stream, false);
      break;
    case KIND_CONTEXT_SYNC:
    case KIND_FREE_DEVICE:
    case KIND_FREE_PINNED:
      awaited = drained(timeline, stream, true);
      break;
    case KIND_EVENT_QUERY:
      spec->result = *event > made->host.start ? RESULT_NOT_READY : 0;
      break;
    case KIND_STREAM_QUERY:
      spec->result = drained(timeline, stream, false) > made->host.start ? RESULT_NOT_READY : 0;
      break;
    default:
      if (is_work(spec->kind) || spec->kind == KIND_CALLBACK) run_op(timeline, spec, stream, made);
  }
  if (awaited > made->host.start) made->host.end = awaited + spec->cost;
}

Made timeline_call(Timeline *timeline, CallSpec spec) {
  if (!spec.stream) spec.stream = LEGACY_STREAM;
  if (!spec.cost) spec.cost = USUAL_COST;
  if (!spec.stack) spec.stack = timeline_stack(timeline, spec.line);
  Made made = {.host = {timeline_now(timeline), timeline_now(timeline) + spec.cost}};
  if (!spec.result && !(spec.flags & CALL_CAPTURED)) schedule(timeline, &spec, &made);
  timeline->clocks[timeline->thread] = made.host.end;
  made.id = timeline_write_call(timeline, &spec, &made, made.gpu.end > 0);
  return made;
}

Made timeline_launch(Timeline *timeline, int line, uint32_t stream, int64_t gpu) {
  return CALL(timeline, .kind = KIND_LAUNCH, .line = line, .stream = stream, .gpu = gpu);
}

Made timeline_sync(Timeline *timeline, int line, uint32_t stream) {
  return CALL(timeline, .kind = stream ? KIND_STREAM_SYNC : KIND_CONTEXT_SYNC, .line = line,
              .stream = stream);
}
