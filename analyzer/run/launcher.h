// Which job this `cuwhy run` is a rank of, where mpirun, torchrun or srun started it.
#pragma once

#include <stdint.h>

typedef struct {
  uint64_t job;  // equal for a job's ranks, and for jobs that their launcher does not tell apart
  long rank;
  long size;     // 1 without a launcher
  long attempt;  // how often torchrun has restarted the ranks
} Launch;

Launch launch_from_environment(void);
