#include "analyzer/rules/allocation_churn/wording.h"

static Advice KEEP_DEVICE_MEMORY = {
    [TOOLKIT_CUDA] =
        "Allocate once outside the loop and reuse the buffer, or use cudaMallocAsync from a pool "
        "with a high release threshold.",
    [TOOLKIT_THRUST] =
        "Keep the device_vector outside the loop, and give algorithms a caching allocator for "
        "their temporaries: thrust::cuda::par(allocator).",
    [TOOLKIT_PYTORCH] =
        "Leave the caching allocator on (unset PYTORCH_NO_CUDA_MEMORY_CACHING), or reuse the "
        "tensor with out=.",
    [TOOLKIT_CUPY] =
        "Keep CuPy's memory pool on (no cupy.cuda.set_allocator(None)), or reuse the array with out=.",
    [TOOLKIT_JAX] = "Use JAX's default allocator: unset XLA_PYTHON_CLIENT_ALLOCATOR=platform.",
    [TOOLKIT_NUMBA] =
        "Create the device array once and fill it with copy_to_device; pass kernels device arrays, "
        "not NumPy arrays.",
};

static Advice KEEP_PINNED_MEMORY = {
    [TOOLKIT_CUDA] = "Pin one staging buffer, or a few in turn, and reuse it.",
    [TOOLKIT_PYTORCH] = "Create one tensor with pin_memory=True and copy_ each batch into it.",
    [TOOLKIT_CUPY] = "Create one array with cupyx.empty_pinned and reuse it, and keep the pinned pool on.",
    [TOOLKIT_NUMBA] = "Create one cuda.pinned_array and reuse it.",
};

static Advice KEEP_STREAM = {
    [TOOLKIT_CUDA] = "Create the stream, and its pool, once and reuse them.",
    [TOOLKIT_PYTORCH] = "Create the torch.cuda.Stream once and reuse it.",
    [TOOLKIT_CUPY] = "Create the cupy.cuda.Stream once and reuse it.",
};

static Advice RAISE_THRESHOLD = {
    [TOOLKIT_CUDA] =
        "Raise the pool's release threshold above the working set: cudaMemPoolSetAttribute(pool, "
        "cudaMemPoolAttrReleaseThreshold, &bytes).",
    [TOOLKIT_CUPY] =
        "Raise the pool's release threshold above the working set with "
        "cupy.cuda.runtime.memPoolSetAttribute, or use CuPy's default pool.",
};

static Advice KEEP_CACHE = {
    [TOOLKIT_CUDA] = "Do not trim the pool inside the loop.",
    [TOOLKIT_PYTORCH] =
        "Remove torch.cuda.empty_cache() from the loop. If there is none, the device is nearly "
        "full: use less memory, or set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True.",
    [TOOLKIT_CUPY] = "Keep CuPy's memory pool on, and do not call free_all_blocks() inside the loop.",
};

static Advice STOP_GROWING = {
    [TOOLKIT_CUDA] =
        "Reuse one buffer; or, if all must be kept, allocate one large block before the loop and hand out "
        "parts of it.",
    [TOOLKIT_PYTORCH] =
        "Do not keep each step's tensors or their autograd graph (use .detach()), or write into one tensor "
        "made before the loop. If sizes grow, start with the largest.",
    [TOOLKIT_CUPY] =
        "Do not keep each step's arrays, or write into one array made before the loop. If sizes grow, start "
        "with the largest.",
};

static Advice DROP_SYNCS = {
    [TOOLKIT_CUDA] = " Then remove the sync that goes with each free, which would wait in its place.",
    [TOOLKIT_THRUST] = " Use par_nosync in place of par, or Thrust's own sync waits in place of the free.",
};

static Advice HANDLE_CACHE = {
    [TOOLKIT_CUDA] = "",
    [TOOLKIT_PYTORCH] =
        " PyTorch keeps FFT plans in torch.backends.cuda.cufft_plan_cache: leave it large enough.",
    [TOOLKIT_CUPY] = " CuPy keeps FFT plans in cupy.fft.config.get_plan_cache(): leave it large enough.",
};

const char *churn_cause(Churn churn) {
  static const char *const NAMES[CHURN_COUNT] = {
      "", "keeps-growing", "no-pool", "pool-per-stream", "pool-releases", "emptied-cache", "handle-per-call"};
  return NAMES[churn];
}

static bool is_host_memory(Space space) { return space == SPACE_PINNED || space == SPACE_REGISTERED; }

static void add_evidence(Finding *finding, const ChurnTotals *totals) {
  evidence_text(finding, "memory",
                totals->costliest && is_host_memory(totals->costliest->space) ? "pinned" : "device");
  evidence_count(finding, "allocations", totals->blocks);
  evidence_count(finding, "bytes", totals->bytes);
  evidence_seconds(finding, "allocating_s", totals->obtain_ns);
  evidence_seconds(finding, "freeing_s", totals->release_ns);
  evidence_seconds(finding, "waiting_for_gpu_s", totals->wait_ns);
}

void handles_describe(Finding *finding, const ChurnTotals *totals) {
  const Software *library = totals->traits.library;
  finding_summary(finding, "A %s %s is created and destroyed %s times, and each %s anew.", library->name,
                  library->handle, human_count(totals->rounds).text,
                  totals->blocks ? "obtains its memory" : "is set up");
  finding_fix(finding, "Create the %s %s once and reuse it.%s", library->name, library->handle,
              advice_for(HANDLE_CACHE, totals->traits.toolkit));
  evidence_text(finding, "library", library->name);
  add_evidence(finding, totals);
}

static void describe_blocks(Finding *finding, const Model *model, const ChurnTotals *totals) {
  static const struct {
    const char *why;
    const char *const *advice;
  } TEXTS[CHURN_COUNT] = {
      [CHURN_KEEPS_GROWING] = {"take more memory in step after step, and none of it is given back.",
                               STOP_GROWING},
      [CHURN_NO_POOL] = {"obtain memory that was freed just before.", KEEP_DEVICE_MEMORY},
      [CHURN_POOL_PER_STREAM] = {"serve one new stream or pool after another. A pool cannot reuse memory "
                                 "that belongs to another.",
                                 KEEP_STREAM},
      [CHURN_POOL_RELEASES] = {"go to the system for their memory, because the pool gives it back at each "
                               "synchronization.",
                               RAISE_THRESHOLD},
      [CHURN_EMPTIED_CACHE] = {"refill a memory cache that is emptied again and again.", KEEP_CACHE},
  };
  bool pinned = totals->churn == CHURN_NO_POOL && is_host_memory(totals->costliest->space);
  bool waits =
      totals->syncs || (totals->churn != CHURN_POOL_RELEASES && totals->wait_ns > totals->release_ns);
  finding_summary(finding, "%s %s calls of about %s %s%s", human_count(totals->blocks).text,
                  call_name(model, totals->costliest->obtained),
                  human_bytes((double)totals->bytes / (double)totals->blocks).text, TEXTS[totals->churn].why,
                  waits ? " Freeing also waits for the GPU." : "");
  finding_fix(finding, "%s%s",
              advice_for(pinned ? KEEP_PINNED_MEMORY : TEXTS[totals->churn].advice, totals->traits.toolkit),
              totals->syncs ? advice_for(DROP_SYNCS, totals->traits.toolkit) : "");
  finding->count = totals->blocks;
}

void churn_describe(Finding *finding, const Model *model, const ChurnTotals *totals) {
  describe_blocks(finding, model, totals);
  add_evidence(finding, totals);
}
