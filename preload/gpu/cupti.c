#include "preload/gpu/cupti.h"

#include <pthread.h>
#include <stdlib.h>

#include "preload/gpu/collector.h"
#include "preload/gpu/cupti_library.h"
#include "preload/gpu/cupti_records.h"
#include "preload/hooks/deep_binding.h"
#include "preload/hooks/host.h"
#include "preload/options.h"
#include "preload/recorder.h"
#include "preload/window.h"

// A flush withholds any buffer with an unfinished record, so small buffers lose less in a crash.
enum {
  BUFFER_BYTES = 128 << 10,
  MOST_SPARE_BUFFERS = 64,
  MOST_QUEUED_BUFFERS = 192,
  CALLBACK_ID_LIMIT = 1200
};
#define FLUSH_PERIOD_NS (250 * NS_PER_MS)

typedef struct Buffer {
  struct Buffer *next;
  size_t used;
  _Alignas(16) uint8_t records[BUFFER_BYTES];
} Buffer;

static struct {
  pthread_mutex_t lock;  // never held across a call of CUPTI
  Buffer *spare;
  Buffer *queued;
  Buffer *last_queued;
  int spare_count;
  int queued_count;
  atomic_int lent_count;  // those that CUPTI holds
} buffers = {.lock = PTHREAD_MUTEX_INITIALIZER};

static CUpti_SubscriberHandle subscriber;
static atomic_bool active;
static pthread_mutex_t collect_lock = PTHREAD_MUTEX_INITIALIZER;  // one reader of records at a time
static int64_t flushed_ns;

static _Atomic uint64_t uncorrelated;
static _Atomic uint64_t unhooked;

static THREAD_LOCAL bool wants_correlation;
static THREAD_LOCAL uint32_t correlation;
static THREAD_LOCAL bool calling_cupti;

bool cupti_is_being_called(void) { return calling_cupti; }

static void CUPTIAPI request_buffer(uint8_t **records, size_t *size, size_t *most_records) {
  pthread_mutex_lock(&buffers.lock);
  Buffer *buffer = buffers.spare;
  if (buffer) {
    buffers.spare = buffer->next;
    buffers.spare_count--;
  }
  pthread_mutex_unlock(&buffers.lock);
  if (!buffer) buffer = malloc(sizeof *buffer);
  *records = buffer ? buffer->records : NULL;
  *size = buffer ? BUFFER_BYTES : 0;
  *most_records = 0;
  buffers.lent_count += buffer != NULL;
}

static void CUPTIAPI complete_buffer(CUcontext context, uint32_t stream, uint8_t *records, size_t size,
                                     size_t used) {
  (void)context, (void)stream, (void)size;
  if (!records) return;
  Buffer *buffer = (Buffer *)(records - offsetof(Buffer, records));
  buffer->used = used;
  buffer->next = NULL;
  pthread_mutex_lock(&buffers.lock);
  *(buffers.queued ? &buffers.last_queued->next : &buffers.queued) = buffer;
  buffers.last_queued = buffer;
  int queued = ++buffers.queued_count;
  buffers.lent_count--;
  pthread_mutex_unlock(&buffers.lock);
  if (queued == MOST_SPARE_BUFFERS / 2) collector_wake();
  if (queued > MOST_QUEUED_BUFFERS) collector_behind = true;
}

// Takes back a buffer that has been read, if any, and returns the next to read.
static Buffer *exchange_buffer(Buffer *read) {
  pthread_mutex_lock(&buffers.lock);
  if (read && buffers.spare_count < MOST_SPARE_BUFFERS) {
    read->next = buffers.spare;
    buffers.spare = read;
    buffers.spare_count++;
    read = NULL;
  }
  Buffer *next = buffers.queued;
  if (next) {
    buffers.queued = next->next;
    buffers.queued_count--;
  }
  pthread_mutex_unlock(&buffers.lock);
  free(read);
  return next;
}

static void read_buffers(Ring *ring) {
  for (Buffer *buffer = exchange_buffer(NULL); buffer; buffer = exchange_buffer(buffer))
    cupti_read_records(ring, buffer->records, buffer->used);
}

static void flush(Ring *ring, uint32_t flags) {
  calling_cupti = true;
  cupti.cuptiActivityFlushAll(flags);
  size_t dropped = 0;
  if (cupti.cuptiActivityGetNumDroppedRecords(NULL, 0, &dropped) == CUPTI_SUCCESS && dropped)
    record_loss(ring, "gpu-times", dropped, "CUPTI dropped records");
  calling_cupti = false;
  uint64_t unmatched = atomic_exchange(&uncorrelated, 0);
  if (unmatched)
    record_loss(ring, "gpu-times", unmatched, "CUPTI did not report the call that launched this work");
  uint64_t unseen = atomic_exchange(&unhooked, 0);
  if (unseen)
    record_loss(ring, "calls", unseen, "a library loaded with RTLD_DEEPBIND went past cuwhy to the driver");
  flushed_ns = now_ns();
  read_buffers(ring);
}

static void CUPTIAPI on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                 const void *data) {
  (void)unused, (void)id;
  if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
    cupti_note_cloned_node(((const CUpti_ResourceData *)data)->resourceDescriptor);
  } else if (wants_correlation) {
    wants_correlation = false;
    correlation = ((const CUpti_CallbackData *)data)->correlationId;
  } else if (deep_binding_is_used && !inside_cuwhy) {
    unhooked += ((const CUpti_CallbackData *)data)->callbackSite == CUPTI_API_ENTER;
  }
}

void cupti_before_work(Call *call) {
  call->timed_by_cupti = true;
  wants_correlation = true;
}

void cupti_after_work(Call *call) {
  bool correlated = !wants_correlation;
  wants_correlation = false;
  if (call->record.result != CUDA_SUCCESS) return;
  if (!correlated) {
    uncorrelated++;
    return;
  }
  call->record.work_id = cupti_new_work_id(correlation);
}

// Callbacks serve only to learn the correlation ids of calls that enqueue work.
static bool enable_callbacks(bool enabled) {
  bool any = false;
  for (uint32_t id = 1; id < CALLBACK_ID_LIMIT; id++) {
    const char *name = NULL;
    if (cupti.cuptiGetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) != CUPTI_SUCCESS || !name) continue;
    if (kind_is_gpu_work(api_table[api_by_symbol(name)].kind))
      any |= cupti.cuptiEnableCallback(enabled, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id) == CUPTI_SUCCESS;
  }
  return any;
}

// Returns whether kernels can be timed. The other kinds are extras that some platforms lack.
static bool enable_activities(bool enabled) {
  static const CUpti_ActivityKind kinds[] = {CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,
                                             CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_KIND_JIT,
                                             CUPTI_ACTIVITY_KIND_OVERHEAD};
  __typeof__(cuptiActivityEnable) *set = enabled ? cupti.cuptiActivityEnable : cupti.cuptiActivityDisable;
  if (set(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) != CUPTI_SUCCESS && enabled) return false;
  for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) set(kinds[i]);
  if (!options.graph_nodes) set(CUPTI_ACTIVITY_KIND_GRAPH_TRACE);
  return true;
}

void cupti_set_enabled(bool enabled) {
  calling_cupti = true;
  enable_callbacks(enabled);
  enable_activities(enabled);
  calling_cupti = false;
}

static CuptiStart subscribe(void) {
  CUptiResult result = cupti.cuptiSubscribe(&subscriber, on_callback, NULL);
  if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED || result == CUPTI_ERROR_MAX_LIMIT_REACHED)
    return CUPTI_TAKEN;
  if (result != CUPTI_SUCCESS) return CUPTI_UNUSABLE;
  cupti.cuptiSetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM);
  if (options.graph_nodes)
    cupti.cuptiEnableCallback(true, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                              CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED);
  if (cupti.cuptiActivityRegisterCallbacks(request_buffer, complete_buffer) == CUPTI_SUCCESS &&
      (!window_open() || (enable_callbacks(true) && enable_activities(true))))
    return CUPTI_STARTED;
  cupti.cuptiUnsubscribe(subscriber);
  return CUPTI_UNUSABLE;
}

CuptiStart cupti_start(Ring *ring, int driver_version, const char **problem) {
  *problem = cupti_load(ring, driver_version);
  if (*problem) return CUPTI_UNUSABLE;
  *problem = "CUPTI does not work with this driver or GPU";
  calling_cupti = true;
  CuptiStart outcome = subscribe();
  calling_cupti = false;
  active = outcome == CUPTI_STARTED;
  return outcome;
}

void cupti_collect(Ring *ring) {
  if (!active) return;
  pthread_mutex_lock(&collect_lock);
  if (active) read_buffers(ring);
  if (active && now_ns() - flushed_ns > FLUSH_PERIOD_NS) flush(ring, 0);
  pthread_mutex_unlock(&collect_lock);
}

// A flush returns every buffer but those with unfinished records.
bool cupti_drain(Ring *ring, int64_t patience_ns) {
  int64_t deadline_ns = now_ns() + patience_ns;
  pthread_mutex_lock(&collect_lock);
  while (active) {
    flush(ring, 0);
    if (!buffers.lent_count || now_ns() > deadline_ns) break;
    sleep_ns(NS_PER_MS);
  }
  pthread_mutex_unlock(&collect_lock);
  return !active || !buffers.lent_count;
}

void cupti_flush_by_force(Ring *ring) {
  pthread_mutex_lock(&collect_lock);
  if (active && buffers.lent_count) flush(ring, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  pthread_mutex_unlock(&collect_lock);
}

void cupti_flush_for_good(Ring *ring) {
  pthread_mutex_lock(&collect_lock);
  if (atomic_exchange(&active, false)) flush(ring, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  pthread_mutex_unlock(&collect_lock);
}

void cupti_stop(Ring *ring) {
  cupti_set_enabled(false);
  cupti_flush_for_good(ring);
  calling_cupti = true;
  cupti.cuptiSetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_DEFAULT);
  cupti.cuptiUnsubscribe(subscriber);
  calling_cupti = false;
}
