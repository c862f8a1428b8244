// Ten launches each: cooperative, in clusters, and allowed to start before the previous kernel ends.
#include <cooperative_groups.h>

#include "target.h"

namespace groups = cooperative_groups;

__global__ void marker_cooperative(int *counter) {
  groups::grid_group grid = groups::this_grid();
  grid.sync();
  if (grid.thread_rank() == 0) atomicAdd(counter, grid.num_blocks());
}

__global__ void marker_cluster(int *counter) {
  groups::cluster_group cluster = groups::this_cluster();
  cluster.sync();
  if (groups::this_grid().thread_rank() == 0) atomicAdd(counter, cluster.num_blocks());
}

int main() {
  int *counter = new_counter();
  cudaStream_t stream = new_stream();
  void *arguments[] = {&counter};
  for (int i = 0; i < 10; i++)
    CHECK(cudaLaunchCooperativeKernel(marker_cooperative, 8, 32, arguments, 0, stream));
  print_counter("cooperative", counter);

  cudaLaunchAttribute attribute = {cudaLaunchAttributeClusterDimension};
  attribute.val.clusterDim = {4, 1, 1};
  cudaLaunchConfig_t config = {dim3(8), dim3(32), 0, stream, &attribute, 1};
  for (int i = 0; i < 10; i++) CHECK(cudaLaunchKernelEx(&config, marker_cluster, counter));
  print_counter("clusters", counter);

  attribute = {cudaLaunchAttributeProgrammaticStreamSerialization};
  attribute.val.programmaticStreamSerializationAllowed = 1;
  for (int i = 0; i < 10; i++) CHECK(cudaLaunchKernelEx(&config, marker, counter));
  print_counter("early start", counter);
}
