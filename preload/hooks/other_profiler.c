// Hooks on the calls with which a program starts and ends its own CUPTI client. CUPTI serves one at a time.
#include "preload/gpu/cupti.h"
#include "preload/hooks/hook.h"
#include "preload/recorder/timing.h"

static void *_Atomic their_subscriber;
static _Atomic uint64_t their_kinds;

#define STEP_ASIDE_FOR(symbol, ...)      \
  LIBRARY_HOOK(symbol, __VA_ARGS__) {    \
    timing_step_aside();                 \
    return real(ARGUMENTS(__VA_ARGS__)); \
  }

STEP_ASIDE_FOR(cuptiActivityRegisterCallbacks, (void *, request), (void *, complete))
STEP_ASIDE_FOR(cuptiActivityRegisterTimestampCallback, (void *, timestamp))

#define SUBSCRIBE(symbol, ...)                                                   \
  LIBRARY_HOOK(symbol, (void **, subscriber), __VA_ARGS__) {                     \
    timing_step_aside();                                                         \
    int result = real(subscriber, ARGUMENTS(__VA_ARGS__));                       \
    if (result == 0 && !cupti_is_being_called()) their_subscriber = *subscriber; \
    return result;                                                               \
  }

SUBSCRIBE(cuptiSubscribe, (void *, callback), (void *, data))
SUBSCRIBE(cuptiSubscribe_v2, (void *, callback), (void *, data), (void *, parameters))

LIBRARY_HOOK(cuptiActivityEnable, (int, kind)) {
  timing_step_aside();
  if ((unsigned)kind < TRACKED_KINDS && !cupti_is_being_called()) their_kinds |= UINT64_C(1) << kind;
  return real(kind);
}

LIBRARY_HOOK(cuptiUnsubscribe, (void *, subscriber)) {
  atomic_compare_exchange_strong(&their_subscriber, &(void *){subscriber}, NULL);
  return real(subscriber);
}

LIBRARY_HOOK(cuptiFinalize) {
  timing_step_aside();
  OtherClient client = {atomic_exchange(&their_subscriber, NULL), atomic_exchange(&their_kinds, 0)};
  return cupti_stand_in_for_finalize((void *)real, client) ? 0 : real();
}
