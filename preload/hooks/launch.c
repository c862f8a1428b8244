// Hooks on kernel launches.
#include "preload/hooks/hook.h"
#include "preload/objects/kernel.h"
#include "preload/options.h"

static void before_launch(Call *call, CUfunction function, CUstream stream) {
  call->stack_hint = (uintptr_t)function;
  call_on_stream(call, stream);
}

// The kernel is looked at only once the driver has accepted its handle and parameters.
static CUresult after_launch(Call *call, CUresult result, CUfunction function, LaunchShape shape,
                             void **parameters, void **extra) {
  const Kernel *kernel = result == CUDA_SUCCESS ? kernel_of(call->thread, function) : NULL;
  if (!kernel) return result;
  shape.function_id = kernel_function_id(kernel);
  call->record.shape = shape;
  call->record.flags |= RECORD_HAS_SHAPE;
  if (options.mode != MODE_LIGHT && !call_captured(call))
    kernel_read_arguments(kernel, parameters, extra, &call->record);
  return result;
}

HOOK(cuLaunchKernel, PTSZ, (CUfunction, function), (unsigned, grid_x), (unsigned, grid_y), (unsigned, grid_z),
     (unsigned, block_x), (unsigned, block_y), (unsigned, block_z), (unsigned, shared), (CUstream, stream),
     (void **, parameters), (void **, extra)) {
  before_launch(call, function, stream);
  CUresult result =
      FORWARD(function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared, stream, parameters, extra);
  LaunchShape shape = {0, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared};
  return after_launch(call, result, function, shape, parameters, extra);
}

HOOK(cuLaunchCooperativeKernel, PTSZ, (CUfunction, function), (unsigned, grid_x), (unsigned, grid_y),
     (unsigned, grid_z), (unsigned, block_x), (unsigned, block_y), (unsigned, block_z), (unsigned, shared),
     (CUstream, stream), (void **, parameters)) {
  before_launch(call, function, stream);
  CUresult result =
      FORWARD(function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared, stream, parameters);
  LaunchShape shape = {0, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared};
  return after_launch(call, result, function, shape, parameters, NULL);
}

static bool may_start_early(const CUlaunchConfig *config) {
  for (unsigned i = 0; i < config->numAttrs; i++)
    if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
      return config->attrs[i].value.programmaticStreamSerializationAllowed;
  return false;
}

HOOK(cuLaunchKernelEx, PTSZ, (const CUlaunchConfig *, config), (CUfunction, function), (void **, parameters),
     (void **, extra)) {
  if (!config) return FORWARD(config, function, parameters, extra);
  before_launch(call, function, config->hStream);
  CUresult result = FORWARD(config, function, parameters, extra);
  if (result == CUDA_SUCCESS && may_start_early(config)) call->record.flags |= CALL_EARLY_START;
  LaunchShape shape = {0,
                       {config->gridDimX, config->gridDimY, config->gridDimZ},
                       {config->blockDimX, config->blockDimY, config->blockDimZ},
                       config->sharedMemBytes};
  return after_launch(call, result, function, shape, parameters, extra);
}
