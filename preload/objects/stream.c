#include "preload/objects/stream.h"

#include <pthread.h>

#include "preload/objects/driver.h"
#include "preload/objects/held.h"

typedef struct {
  atomic_uint id;  // 0 once it is destroyed
  uint32_t context_id;
  Context *context;
} Stream;

HandleIds event_ids;

static HandleMap streams;
static pthread_mutex_t describe_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_uint last_stream_id;

uint32_t stream_record(Ring *ring, uint32_t context_id, CUdevice device, const char *kind, int priority,
                       CUstream handle) {
  uint32_t id = ++last_stream_id;
  HeldKey key = held_key(HELD_STREAM, id);
  held_begin(key, context_id);
  HELD_ROW(ring, key, TABLE_STREAMS, value_int(id), value_int(context_id), value_int(device),
           value_text(kind), value_int(priority), value_int((int64_t)(uintptr_t)handle));
  return id;
}

// A stream ends with its context.
static bool is_alive(const Stream *stream) {
  return stream && stream->id && stream->context->id == stream->context_id;
}

static Stream *describe_stream(Ring *ring, CUstream handle) {
  CUcontext context_handle = NULL;
  unsigned flags = 0;
  int priority = 0;
  if (!DRIVER_OK(cuStreamGetCtx, handle, &context_handle) || !DRIVER_OK(cuStreamGetFlags, handle, &flags))
    return NULL;
  if (!DRIVER_OK(cuStreamGetPriority, handle, &priority)) priority = 0;
  Context *context = context_of(ring, context_handle);
  Stream *stream = context ? HANDLE_VALUE(&streams, handle, Stream) : NULL;
  if (!stream) return NULL;
  pthread_mutex_lock(&describe_lock);
  if (!is_alive(stream)) {
    stream->context = context;
    stream->context_id = context->id;
    const char *kind = flags & CU_STREAM_NON_BLOCKING ? "non-blocking" : "blocking";
    stream->id = stream_record(ring, context->id, context->device, kind, priority, handle);
  }
  pthread_mutex_unlock(&describe_lock);
  return stream;
}

static uint32_t identify_per_thread(Thread *thread, const Context *context) {
  uint32_t context_id = context->id;
  __typeof__(&thread->default_streams[0]) slot = &thread->default_streams[context_id % DEFAULT_STREAM_SLOTS];
  if (slot->context_id != context_id) {
    slot->context_id = context_id;
    slot->stream_id =
        stream_record(thread->ring, context_id, context->device, "per-thread", 0, CU_STREAM_PER_THREAD);
  }
  return slot->stream_id;
}

uint32_t stream_identify(Thread *thread, CUstream handle, Context **context) {
  if (handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD) {
    *context = context_current(thread->ring);
    if (!*context) return 0;
    return handle == CU_STREAM_LEGACY ? (*context)->legacy_stream_id : identify_per_thread(thread, *context);
  }
  Stream *stream = HANDLE_FIND(&streams, handle, Stream);
  if (!is_alive(stream)) stream = describe_stream(thread->ring, handle);
  *context = stream ? stream->context : NULL;
  return stream ? stream->id : 0;
}

void stream_forget(CUstream handle) {
  Stream *stream = HANDLE_FIND(&streams, handle, Stream);
  if (stream) stream->id = 0;
}

void streams_end_with(const Thread *thread) {
  for (int slot = 0; slot < DEFAULT_STREAM_SLOTS; slot++)
    if (thread->default_streams[slot].stream_id)
      held_end_now(held_key(HELD_STREAM, thread->default_streams[slot].stream_id));
}
