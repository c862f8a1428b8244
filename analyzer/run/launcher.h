// Which job this `cuwhy run` is a rank of, where mpirun, torchrun or srun started it, or where it
// starts one of several nodes' torchrun.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { ANY_RANK = -1 };  // of a node whose number is settled only when the nodes meet

typedef struct {
  uint64_t job;  // equal for a job's ranks, and for jobs that their launcher does not tell apart
  long rank;
  long size;      // 1 without a launcher
  long attempt;   // how often torchrun has restarted the ranks
  bool of_nodes;  // `rank` and `size` count nodes, none of which starts its workers before all have come
} Launch;

Launch launch_identify(char *const *command);
