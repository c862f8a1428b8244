// Hooks on the calls with which a program starts its own CUPTI client. CUPTI serves one at a time.
#include "preload/gpu/gpu.h"
#include "preload/hooks/hook.h"

#define STEP_ASIDE_FOR(symbol, ...)      \
  LIBRARY_HOOK(symbol, __VA_ARGS__) {    \
    gpu_step_aside();                    \
    return real(ARGUMENTS(__VA_ARGS__)); \
  }

STEP_ASIDE_FOR(cuptiSubscribe, (void *, subscriber), (void *, callback), (void *, data))
STEP_ASIDE_FOR(cuptiSubscribe_v2, (void *, subscriber), (void *, callback), (void *, data),
               (void *, parameters))
STEP_ASIDE_FOR(cuptiActivityEnable, (int, kind))
STEP_ASIDE_FOR(cuptiActivityRegisterCallbacks, (void *, request), (void *, complete))
STEP_ASIDE_FOR(cuptiActivityRegisterTimestampCallback, (void *, timestamp))
STEP_ASIDE_FOR(cuptiFinalize)
