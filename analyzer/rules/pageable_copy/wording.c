#include "analyzer/rules/pageable_copy/wording.h"

#include "analyzer/findings/advice.h"

static void advise(const Copies *copies, Finding *finding) {
  static Advice ADVICE[DIRECTIONS] = {
      {[TOOLKIT_CUDA] = "Allocate the host buffer once with cudaMallocHost (or pin it with "
                        "cudaHostRegister), and upload it with cudaMemcpyAsync.",
       [TOOLKIT_THRUST] = "Keep the host data in pinned memory (thrust::universal_host_pinned_vector or "
                          "cudaMallocHost), allocated once.",
       [TOOLKIT_PYTORCH] = "Keep the batch in pinned memory (pin_memory=True) and move it with .to(device, "
                           "non_blocking=True).",
       [TOOLKIT_CUPY] =
           "Fill an array from cupyx.empty_pinned, made once, and upload it with array.set(host, stream).",
       [TOOLKIT_JAX] = "Keep the data on the device, or send the next batch ahead with jax.device_put.",
       [TOOLKIT_WARP] =
           "Fill a wp.empty(..., device=\"cpu\", pinned=True), made once, and upload it with wp.copy.",
       [TOOLKIT_NUMBA] = "Fill a cuda.pinned_array, made once, and upload it with "
                         "device_array.copy_to_device(host, stream)."},
      {[TOOLKIT_CUDA] = "Download into a buffer allocated once with cudaMallocHost, and wait for it only "
                        "where the data is read.",
       [TOOLKIT_PYTORCH] = "Copy into a tensor made once with pin_memory=True, using out.copy_(x, "
                           "non_blocking=True), and wait only where it is read.",
       [TOOLKIT_CUPY] = "Download with array.get(out=host) into an array from cupyx.empty_pinned, made once.",
       [TOOLKIT_JAX] =
           "Keep the data on the device, or start its download early with array.copy_to_host_async().",
       [TOOLKIT_WARP] = "Download with wp.copy into a wp.empty(..., device=\"cpu\", pinned=True), made once.",
       [TOOLKIT_NUMBA] =
           "Download with device_array.copy_to_host(host, stream) into a cuda.pinned_array, made once."}};
  if (copies->direction == DOWNLOAD || !finding_remedy(finding, finding_stack(finding), FOR_PAGEABLE_UPLOAD))
    finding_advise(finding, ADVICE[copies->direction]);
}

void copies_describe(Finding *finding, const Copies *copies, double bytes, int64_t blocked, int64_t copying) {
  bool upload = copies->direction == UPLOAD;
  finding_summary(finding,
                  "%s %s of %s %s pageable memory held the host for %s and ran at %.2g GB/s. Pinned memory "
                  "%s %.0f GB/s and lets the host go on.",
                  human_count((int64_t)finding->count).text, finding->count == 1 ? "copy" : "copies",
                  human_bytes(bytes / (double)finding->count).text, upload ? "from" : "to",
                  human_duration(blocked).text, bytes / (double)copying,
                  copies->rate_measured ? "reached" : "should reach about", copies->pinned_rate);
  advise(copies, finding);
  evidence_number(finding, "bytes", bytes);
  evidence_seconds(finding, "blocked_s", blocked);
  evidence_number(finding, "pageable_gb_per_second", bytes / (double)copying);
  evidence_number(finding, copies->rate_measured ? "pinned_gb_per_second" : "assumed_pinned_gb_per_second",
                  copies->pinned_rate);
  finding_relate_other_sites(finding, "also copies pageable memory");
  picture_timeline(finding, "The host waits through each copy");
}

void round_trips_describe(Finding *finding, int64_t trips, double bytes, int64_t blocked) {
  static Advice ADVICE = {
      [TOOLKIT_CUDA] =
          "Keep the data on the GPU: upload it once before the loop, and download it only when the host "
          "needs it. If the host reads or changes a part, copy only that part.",
      [TOOLKIT_PYTORCH] =
          "Keep the tensor on the GPU between the steps, and call .cpu() only when the host needs it.",
      [TOOLKIT_CUPY] = "Keep it a CuPy array between the steps, and call .get() only when the host needs it.",
      [TOOLKIT_JAX] =
          "Keep it a JAX array between the steps, and convert it to NumPy only when the host needs it.",
      [TOOLKIT_WARP] =
          "Keep it a wp.array on the GPU between the steps, and call .numpy() only when the host needs it.",
      [TOOLKIT_NUMBA] =
          "Pass the kernel device arrays: it copies each NumPy array up and back on every launch.\n"
          "on_gpu = cuda.to_device(array)  # before the loop, for each array\n"
          "array = on_gpu.copy_to_host()   # after it"};
  finding_summary(finding,
                  "A buffer of %s comes back from the GPU and goes up again at once, %s times. The copies "
                  "held the host for %s.",
                  human_bytes(bytes / (double)trips).text, human_count(trips).text,
                  human_duration(blocked).text);
  finding_advise(finding, ADVICE);
  evidence_number(finding, "bytes", 2 * bytes);
  evidence_seconds(finding, "blocked_s", blocked);
  finding_relate_other_sites(finding, "also copies it");
  picture_timeline(finding, "The same data goes down and up");
}
