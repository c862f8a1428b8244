// Devices and contexts.
#include <stdio.h>

#include "tests/sim/driver/driver.h"

enum { MAX_NESTING = 16 };

static CUcontext primary[MAX_DEVICES];
static _Thread_local CUcontext context_stack[MAX_NESTING];
static _Thread_local int depth;

CUcontext current_context(void) { return context_stack[depth]; }

CUresult context_status(CUcontext context) {
  if (!context) return CUDA_ERROR_INVALID_CONTEXT;
  if (!context->active) return CUDA_ERROR_CONTEXT_IS_DESTROYED;
  return context->fault && op_done(context->fault) ? CUDA_ERROR_ILLEGAL_ADDRESS : CUDA_SUCCESS;
}

void context_precede(CUcontext context, Op *op) {
  op_follow(op, context->orphans);
  op_follow(op, context->barrier);
  FOR_EACH(CUstream, stream, STREAM) if (stream->object.context == context) op_follow(op, stream->last);
}

void context_drain(CUcontext context) {
  Op *all = op_new(0, 0);
  // A fault ends all of the context's work.
  if (context->fault)
    op_follow(all, context->fault);
  else
    context_precede(context, all);
  op_wait(op_commit(all));
  op_release(all);
}

static CUresult synchronize(CUcontext context) {
  TRY(context_status(context));
  FOR_EACH(CUstream, stream, STREAM)
  if (stream->object.context == context && stream->capture)
    return capture_invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  context_drain(context);
  pools_release_at_sync();
  return context_status(context);
}

static void activate(CUcontext context, CUdevice device) {
  static uint32_t lifetimes;
  context->device = device;
  context->active = true;
  context->lifetime = ++lifetimes;
  context->always_times_graphs = lifetimes == 1 && profiler_wants(ACTIVITY_GRAPH);
  context->legacy = stream_new(context, CU_STREAM_DEFAULT);
  spend(3 * MS);
}

static void deactivate(CUcontext context) {
  if (!context || !context->active) return;
  context_drain(context);
  FOR_EACH(CUstream, stream, STREAM) if (stream->object.context == context) stream_free(stream);
  FOR_EACH(CUevent, event, EVENT) if (event->object.context == context) event_free(event);
  FOR_EACH(CUmodule, module, MODULE) if (module->object.context == context) module_free(module);
  memory_free_context(context);
  op_assign(&context->orphans, NULL);
  op_assign(&context->barrier, NULL);
  op_assign(&context->fault, NULL);
  context->active = false;
}

static CUresult retain_primary(CUcontext *context, CUdevice device) {
  if (!primary[device]) primary[device] = object_new(CONTEXT, sizeof **context);
  if (!primary[device]->active) activate(primary[device], device);
  primary[device]->retained++;
  return ANSWER(context, primary[device]);
}

static CUresult release_primary(CUcontext context) {
  if (!context || !context->retained) return CUDA_ERROR_INVALID_CONTEXT;
  if (--context->retained == 0) deactivate(context);
  return CUDA_SUCCESS;
}

static CUresult primary_state(CUcontext context, unsigned *flags, int *active) {
  TRY(ANSWER(flags, 0));
  return ANSWER(active, context && context->active);
}

static CUresult push(CUcontext context) {
  if (!object_is(context, CONTEXT) || depth + 1 == MAX_NESTING) return CUDA_ERROR_INVALID_CONTEXT;
  context_stack[++depth] = context;
  return CUDA_SUCCESS;
}

static CUresult pop(CUcontext *context) {
  if (!current_context()) return CUDA_ERROR_INVALID_CONTEXT;
  if (context) *context = current_context();
  context_stack[depth] = NULL;
  if (depth) depth--;
  return CUDA_SUCCESS;
}

static CUresult create(CUcontext *context, CUdevice device) {
  *context = object_new(CONTEXT, sizeof **context);
  activate(*context, device);
  return push(*context);
}

static CUresult destroy(CUcontext context) {
  if (!object_is(context, CONTEXT) || context == primary[context->device]) return CUDA_ERROR_INVALID_CONTEXT;
  deactivate(context);
  object_free(context);
  return context == current_context() ? pop(NULL) : CUDA_SUCCESS;
}

static CUresult context_id(CUcontext context, unsigned long long *id) {
  if (!context) context = current_context();
  if (!context || !context->active) return context_status(context);
  return ANSWER(id, context->lifetime);
}

static CUresult current_device(CUdevice *device) {
  CUcontext context = current_context();
  return context && context->active ? ANSWER(device, context->device) : context_status(context);
}

static int device_attribute(CUdevice_attribute attribute) {
  static const int values[CU_DEVICE_ATTRIBUTE_MAX] = {
      [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = 9,
      [CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = 132,
      [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = 1024,
      [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR] = 2048,
      [CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR] = 32,
      [CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR] = 65536,
      [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR] = 228 << 10,
      [CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT] = 3,
      [CU_DEVICE_ATTRIBUTE_WARP_SIZE] = 32,
      [CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING] = 1,
  };
  return attribute < CU_DEVICE_ATTRIBUTE_MAX ? values[attribute] : 0;
}

API(cuDeviceGetCount, (int *count), ANSWER(count, (int)settings.devices))
API(cuDeviceGet, (CUdevice * device, int ordinal), ON_DEVICE(ordinal, ANSWER(device, ordinal)))
API(cuDeviceGetName, (char *name, int size, CUdevice device),
    ON_DEVICE(device, (snprintf(name, (size_t)size, "Simulated GPU"), CUDA_SUCCESS)))
API(cuDeviceGetUuid, (CUuuid * uuid, CUdevice device),
    ON_DEVICE(device, ANSWER(uuid, (CUuuid){{(char)(device + 1)}})))
API(cuDeviceGetUuid_v2, (CUuuid * uuid, CUdevice device),
    ON_DEVICE(device, ANSWER(uuid, (CUuuid){{(char)(device + 1)}})))
API(cuDeviceTotalMem_v2, (size_t * bytes, CUdevice device), ON_DEVICE(device, ANSWER(bytes, DEVICE_BYTES)))
API(cuDeviceGetAttribute, (int *value, CUdevice_attribute attribute, CUdevice device),
    ON_DEVICE(device, ANSWER(value, device_attribute(attribute))))
API(cuDevicePrimaryCtxRetain, (CUcontext * context, CUdevice device),
    ON_DEVICE(device, retain_primary(context, device)))
API(cuDevicePrimaryCtxRelease_v2, (CUdevice device), ON_DEVICE(device, release_primary(primary[device])))
API(cuDevicePrimaryCtxReset_v2, (CUdevice device),
    ON_DEVICE(device, (deactivate(primary[device]), CUDA_SUCCESS)))
API(cuDevicePrimaryCtxGetState, (CUdevice device, unsigned *flags, int *active),
    ON_DEVICE(device, primary_state(primary[device], flags, active)))
API(cuCtxCreate_v2, (CUcontext * context, unsigned flags, CUdevice device),
    ON_DEVICE(device, create(context, device)))
API(cuCtxCreate_v3,
    (CUcontext * context, CUexecAffinityParam *affinity, int count, unsigned flags, CUdevice device),
    ON_DEVICE(device, create(context, device)))
API(cuCtxCreate_v4, (CUcontext * context, CUctxCreateParams *options, unsigned flags, CUdevice device),
    ON_DEVICE(device, create(context, device)))
API(cuCtxDestroy_v2, (CUcontext context), destroy(context))
API(cuCtxPushCurrent_v2, (CUcontext context), push(context))
API(cuCtxPopCurrent_v2, (CUcontext * context), pop(context))
API(cuCtxSetCurrent, (CUcontext context), (context_stack[depth] = context, CUDA_SUCCESS))
API(cuCtxGetCurrent, (CUcontext * context), ANSWER(context, current_context()))
API(cuCtxGetDevice, (CUdevice * device), current_device(device))
API(cuCtxGetId, (CUcontext context, unsigned long long *id), context_id(context, id))
API(cuCtxSynchronize, (void), synchronize(current_context()))
API(cuCtxSynchronize_v2, (CUcontext context), synchronize(context ? context : current_context()))
