// Streams: their order, the legacy stream's barriers and the bounded launch queue.
#include "tests/sim/driver/driver.h"

static const int64_t LAUNCH_LATENCY_NS = 2 * US;

uint64_t thread_number(void) {
  static uint64_t threads;
  static _Thread_local uint64_t number;
  if (!number) number = ++threads;
  return number;
}

CUstream stream_new(CUcontext context, unsigned flags) {
  CUstream stream = object_new(STREAM, sizeof *stream);
  stream->object.context = context;
  stream->flags = flags;
  return stream;
}

void stream_free(CUstream stream) {
  CUcontext context = stream->object.context;
  Op *orphans = op_new(0, 0);
  op_follow(orphans, context->orphans);
  op_follow(orphans, stream->last);
  op_release(context->orphans);
  context->orphans = op_commit(orphans);
  op_release(stream->last);
  for (int64_t i = 0; stream->queue && i < settings.queue_depth; i++) op_release(stream->queue[i]);
  free(stream->queue);
  list_clear(&stream->frontier);
  object_free(stream);
}

static CUstream per_thread_stream(CUcontext context) {
  uint64_t thread = thread_number();
  FOR_EACH(CUstream, stream, STREAM)
  if (stream->object.context == context && stream->thread == thread) return stream;
  CUstream created = stream_new(context, CU_STREAM_DEFAULT);
  created->thread = thread;
  return created;
}

CUresult stream_resolve(CUstream *stream) {
  if (!*stream) *stream = this_call->per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
  if (*stream == CU_STREAM_LEGACY || *stream == CU_STREAM_PER_THREAD) {
    CUcontext context = current_context();
    if (!context || !context->active) return context_status(context);
    *stream = *stream == CU_STREAM_LEGACY ? context->legacy : per_thread_stream(context);
  }
  return IF_VALID(*stream, STREAM, CUDA_SUCCESS);
}

CUresult stream_use(CUstream *stream) {
  TRY(stream_resolve(stream));
  CUcontext context = (*stream)->object.context;
  CUstream capturing = *stream == context->legacy ? capture_blocking_stream(context) : NULL;
  if (capturing) return capture_invalidate(capturing->capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
  return context_status(context);
}

static void follow_stream(Op *op, CUstream stream) {
  CUcontext context = stream->object.context;
  op_follow(op, stream->last);
  op_follow(op, context->barrier);
  if (stream->flags & CU_STREAM_NON_BLOCKING) return;
  if (stream != context->legacy) {
    op_follow(op, context->legacy->last);
    return;
  }
  FOR_EACH(CUstream, other, STREAM)
  if (other->object.context == context && !(other->flags & CU_STREAM_NON_BLOCKING))
    op_follow(op, other->last);
}

Op *stream_op(CUstream stream, int64_t duration_ns) {
  Op *op = op_new(now() + (settings.instant ? 0 : this_call->cost_ns + LAUNCH_LATENCY_NS), duration_ns);
  if (!stream->last) op->start_ns += settings.first_turn_ns;
  follow_stream(op, stream);
  return op;
}

void stream_append(CUstream stream, Op *op) {
  op_release(stream->last);
  stream->last = op_commit(op);
}

static Op **next_slot(CUstream stream) {
  if (!stream->queue) stream->queue = allocate((size_t)settings.queue_depth * sizeof(Op *));
  return &stream->queue[stream->queued % (uint64_t)settings.queue_depth];
}

void stream_reserve_slot(CUstream stream) {
  if (settings.instant || op_done(*next_slot(stream))) return;
  int64_t start_ns = now();
  op_wait(*next_slot(stream));
  report_span(ACTIVITY_QUEUE_FULL, start_ns, now());
}

void stream_fill_slot(CUstream stream) {
  if (settings.instant) return;
  op_assign(next_slot(stream), stream->last);
  stream->queued++;
}

static CUresult finish(CUstream stream, bool wait) {
  TRY(stream_use(&stream));
  if (stream->capture) return capture_invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  TRY(capture_forbid_unsafe_call());
  CUcontext context = stream->object.context;
  Op *end = op_new(0, 0);
  if (stream == context->legacy)
    follow_stream(end, stream);
  else
    op_follow(end, stream->last);
  op_commit(end);
  if (wait) {
    op_wait(end);
    pools_release_at_sync();
  }
  bool done = op_done(end);
  op_release(end);
  return done ? context_status(context) : CUDA_ERROR_NOT_READY;
}

static CUresult create(CUstream *stream, unsigned flags, int priority) {
  TRY(ANSWER(stream, stream_new(current_context(), flags)));
  (*stream)->priority = priority;
  spend(10 * US);
  return CUDA_SUCCESS;
}

static CUresult add_callback(CUstream handle, CUstreamCallback function, void *data) {
  CUstream stream = handle;
  TRY(stream_use(&stream));
  if (!function) return CUDA_ERROR_INVALID_VALUE;
  if (stream->capture) return capture_invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  spend(settings.launch_ns);
  Op *op = stream_op(stream, 0);
  op->callback = (Callback){.stream_function = function, .stream = handle, .data = data};
  stream_append(stream, op);
  return CUDA_SUCCESS;
}

#define ABOUT_STREAM(stream, body) (stream_resolve(&(stream)) ? stream_resolve(&(stream)) : (body))
// Values are not simulated: a write or a wait only takes its place in the stream.
#define VALUE_API(name, Value)                                                          \
  STREAM_API(name, (CUstream stream, CUdeviceptr address, Value value, unsigned flags), \
             work_submit(stream, &(Work){.type = CU_GRAPH_NODE_TYPE_BATCH_MEM_OP}))

CONTEXT_API(cuStreamCreate, (CUstream * stream, unsigned flags), create(stream, flags, 0))
CONTEXT_API(cuStreamCreateWithPriority, (CUstream * stream, unsigned flags, int priority),
            create(stream, flags, priority))
API(cuStreamDestroy_v2, (CUstream stream), IF_VALID(stream, STREAM, (stream_free(stream), CUDA_SUCCESS)))
STREAM_API(cuStreamSynchronize, (CUstream stream), finish(stream, true))
STREAM_API(cuStreamQuery, (CUstream stream), finish(stream, false))
STREAM_API(cuStreamAddCallback, (CUstream stream, CUstreamCallback function, void *data, unsigned flags),
           add_callback(stream, function, data))
STREAM_API(cuStreamGetFlags, (CUstream stream, unsigned *flags),
           ABOUT_STREAM(stream, ANSWER(flags, stream->flags)))
STREAM_API(cuStreamGetPriority, (CUstream stream, int *priority),
           ABOUT_STREAM(stream, ANSWER(priority, stream->priority)))
STREAM_API(cuStreamGetId, (CUstream stream, unsigned long long *id),
           ABOUT_STREAM(stream, ANSWER(id, stream->object.id)))
STREAM_API(cuStreamGetCtx, (CUstream stream, CUcontext *context),
           ABOUT_STREAM(stream, ANSWER(context, stream->object.context)))
STREAM_API(cuStreamGetDevice, (CUstream stream, CUdevice *device),
           ABOUT_STREAM(stream, ANSWER(device, stream->object.context->device)))
VALUE_API(cuStreamWriteValue32_v2, cuuint32_t)
VALUE_API(cuStreamWriteValue64_v2, cuuint64_t)
VALUE_API(cuStreamWaitValue32_v2, cuuint32_t)
VALUE_API(cuStreamWaitValue64_v2, cuuint64_t)
