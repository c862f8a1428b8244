#include "analyzer/rules/graph_rebuild/wording.h"

static Advice REPLAY = {
    [TOOLKIT_CUDA] = "Build the graph once, keep the cudaGraphExec_t, and launch it again.",
    [TOOLKIT_PYTORCH] = "Capture the torch.cuda.CUDAGraph once, outside the loop, and call replay() in it.",
    [TOOLKIT_CUPY] = "Capture once, keep the graph that end_capture() returns, and call its launch() again.",
};

static Advice UPDATE = {
    [TOOLKIT_CUDA] =
        "Keep one cudaGraphExec_t, and change it with cudaGraphExecKernelNodeSetParams or "
        "cudaGraphExecUpdate; or have the kernels read what changes from device memory.",
    [TOOLKIT_PYTORCH] =
        "Capture once with fixed input tensors; in the loop, copy_ the new data into them and "
        "call replay().",
    [TOOLKIT_CUPY] =
        "Capture once with fixed arrays; in the loop, copy the new data into them and call launch().",
};

void rebuilds_describe(Finding *finding, const RebuildTotals *totals, Toolkit toolkit, uint32_t nodes,
                       int64_t changed_nodes) {
  bool identical = totals->identical;
  int64_t each_ns =
      (totals->capture_ns + totals->instantiate_ns + totals->destroy_ns) / (int64_t)finding->count;
  finding_summary(finding, "A graph of %s nodes is built and instantiated again %s times, in %s each, %s.",
                  human_count(nodes).text, human_count(finding->count).text, human_duration(each_ns).text,
                  identical ? "with nothing changed" : "though only its parameters change");
  finding_fix(finding, "%s", advice_for(identical ? REPLAY : UPDATE, toolkit));
  evidence_count(finding, "nodes", nodes);
  evidence_count(finding, "changed_nodes", changed_nodes);
  evidence_seconds(finding, "capturing_s", totals->capture_ns);
  evidence_seconds(finding, "instantiating_s", totals->instantiate_ns);
  evidence_seconds(finding, "destroying_s", totals->destroy_ns);
  picture_timeline(finding, "Building graphs, and running them");
}
