// A program with its own CUPTI client, which profiles 10 of its 30 kernels.
// Usage: own_profiler late|early|graphs|buffers-last
#include <cupti.h>
#include <dlfcn.h>

#include "tests/programs/program.h"

#define CUPTI(function) ((__typeof__(&(function)))dlsym(cupti, #function))

static void *cupti;
static CUpti_SubscriberHandle subscriber;
static _Atomic int kernels_seen, launches_seen;

static void on_call(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data) {
  (void)unused, (void)domain, (void)id;
  launches_seen += ((const CUpti_CallbackData *)data)->callbackSite == CUPTI_API_ENTER;
}

static void give_buffer(uint8_t **buffer, size_t *size, size_t *max_records) {
  *buffer = malloc(*size = MB);
  *max_records = 0;
}

static void take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t valid) {
  (void)context, (void)stream, (void)size;
  __typeof__(&cuptiActivityGetNextRecord) next = CUPTI(cuptiActivityGetNextRecord);
  for (CUpti_Activity *record = NULL; next(buffer, valid, &record) == CUPTI_SUCCESS;) kernels_seen++;
  free(buffer);
}

static void connect_profiler(void) {
  cupti = dlopen("libcupti.so.13", RTLD_NOW);
  CHECK(CUPTI(cuptiSubscribe)(&subscriber, on_call, NULL));
  CHECK(CUPTI(cuptiActivityRegisterCallbacks)(give_buffer, take_buffer));
}

static void ten_kernels(void) {
  REPEAT(10) SPIN(NULL, MS);
  SYNC();
}

// Ends each of two profiles by cuptiFinalize alone. A new graph follows each.
static void profile_graphs(void) {
  CUgraphExec graphs[3];
  use_device(0);
  CUstream stream = new_stream(0);
  CHECK(cuGraphInstantiate(&graphs[0], captured_spins(stream, 5), 0));
  for (int profile = 1; profile <= 2; profile++) {
    connect_profiler();
    CHECK(CUPTI(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
    CHECK(cuGraphLaunch(graphs[0], stream));
    SYNC();
    CHECK(CUPTI(cuptiActivityFlushAll)(0));
    CHECK(CUPTI(cuptiFinalize)());
    CHECK(cuGraphInstantiate(&graphs[profile], captured_spins(stream, 1), 0));
    REPEAT(profile + 1) CHECK(cuGraphLaunch(graphs[i], stream));
    SYNC();
  }
  printf("%d records\n", kernels_seen);
}

static void enable_before_giving_buffers(void) {
  use_device(0);
  cupti = dlopen("libcupti.so.13", RTLD_NOW);
  CHECK(CUPTI(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
  ten_kernels();
  connect_profiler();
  ten_kernels();
  CHECK(CUPTI(cuptiActivityFlushAll)(0));
  printf("%d records\n", kernels_seen);
}

int main(int argc, char **argv) {
  variant = argv[argc - 1];
  if (is("graphs")) return profile_graphs(), 0;
  if (is("buffers-last")) return enable_before_giving_buffers(), 0;
  if (is("early")) connect_profiler();
  use_device(0);
  ten_kernels();
  if (!cupti) connect_profiler();
  CHECK(CUPTI(cuptiEnableCallback)(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                                   CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel));
  CHECK(CUPTI(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
  CHECK(cuMemsetD8(device_memory(MB), 0, MB));
  ten_kernels();
  CHECK(CUPTI(cuptiActivityDisable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
  CHECK(CUPTI(cuptiActivityFlushAll)(0));
  CHECK(CUPTI(cuptiUnsubscribe)(subscriber));
  ten_kernels();
  printf("%d records, %d launches\n", kernels_seen, launches_seen);
}
