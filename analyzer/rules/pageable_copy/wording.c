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
       [TOOLKIT_JAX] = "Keep the data on the device, or send the next batch ahead with jax.device_put."},
      {[TOOLKIT_CUDA] = "Download into a buffer allocated once with cudaMallocHost, and wait for it only "
                        "where the data is read.",
       [TOOLKIT_PYTORCH] = "Copy into a tensor made once with pin_memory=True, using out.copy_(x, "
                           "non_blocking=True), and wait only where it is read.",
       [TOOLKIT_CUPY] =
           "Download with array.get(out=host) into an array from cupyx.empty_pinned, made once."}};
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
