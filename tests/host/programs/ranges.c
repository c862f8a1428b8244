#include <pthread.h>

#include "tests/host/programs/scenario.h"

// NVTX's own headers, where the toolkit has them, make this a test of the real interface.
#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>

static nvtxEventAttributes_t registered(nvtxStringHandle_t name) {
  return (nvtxEventAttributes_t){.version = NVTX_VERSION,
                                 .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                 .messageType = NVTX_MESSAGE_TYPE_REGISTERED,
                                 .message.registered = name};
}

static void *end_range(void *id) {
  nvtxRangeEnd(*(nvtxRangeId_t *)id);
  return NULL;
}

static void all_forms(void) {
  nvtxRangePushA("over before CUDA");
  nvtxRangePop();
  CHECK(nvtxRangePushA("outer") == 0);
  probe_work();
  nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
  nvtxEventAttributes_t event = registered(nvtxDomainRegisterStringA(domain, "registered"));
  CHECK(nvtxDomainRangePushEx(domain, &event) == 0);
  CHECK(nvtxRangePushW(L"wide \u00fc\u20ac\U0001f600") == 1);
  CHECK(nvtxDomainRangePop(domain) == 0);
  CHECK(nvtxDomainRangePop(domain) < 0);
  CHECK(nvtxRangePop() == 1);

  nvtxRangeId_t id = nvtxRangeStartA("handed over");
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, end_range, &id) == 0 && pthread_join(thread, NULL) == 0);
  nvtxRangeEnd(id);
  CHECK(nvtxRangePop() == 0);
  nvtxRangePushA("left open");
}

static void never_popped(void) {
  probe_work();
  for (int i = 0; i < 1000; i++) CHECK(nvtxRangePushA("again") == i);
}

SCENARIOS(SCENARIO(all_forms), SCENARIO(never_popped))
#else
int main(void) { return 77; }
#endif
