#include "analyzer/run/launcher.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "analyzer/run/torchrun.h"
#include "analyzer/util/memory.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

typedef struct {
  const char *rank;
  const char *size;
  const char *identity[4];  // what is the same on all of a job's hosts
} Launcher;

// Innermost first: srun may start mpirun, and either may start torchrun.
static const Launcher launchers[] = {
    {"RANK", "WORLD_SIZE", {"TORCHELASTIC_RUN_ID", "SLURM_JOB_ID", "SLURM_STEP_ID"}},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid"}},
    {"PMI_RANK", "PMI_SIZE", {"PMI_KVSNAME", "SLURM_JOB_ID"}},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", {"SLURM_JOB_ID", "SLURM_STEP_ID"}},
    {"SLURM_PROCID", "SLURM_NTASKS", {"SLURM_JOB_ID", "SLURM_STEP_ID"}},
};

static long variable_number(const char *name) {
  const char *text = getenv(name);
  char *end = NULL;
  long number = text ? strtol(text, &end, 10) : -1;
  return end == text || *end ? -1 : number;
}

static uint64_t identify_job(const Launcher *launcher, long size) {
  uint64_t job = (uint64_t)size;
  for (const char *const *name = launcher->identity; *name; name++) {
    const char *value = getenv(*name);
    if (value) job = XXH3_64bits_withSeed(value, strlen(value), job);
  }
  return XXH3_64bits(&job, sizeof job);
}

static Launch launch_alone(void) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  return (Launch){.job = XXH3_64bits_withSeed(&now, sizeof now, (uint64_t)getpid()), .size = 1};
}

Launch launch_identify(char *const *command) {
  for (size_t i = 0; i < COUNT_OF(launchers); i++) {
    long rank = variable_number(launchers[i].rank);
    long size = variable_number(launchers[i].size);
    if (rank < 0 || rank >= size) continue;
    if (size == 1) break;
    long attempt = variable_number("TORCHELASTIC_RESTART_COUNT");
    return (Launch){.job = identify_job(&launchers[i], size),
                    .rank = rank,
                    .size = size,
                    .attempt = attempt > 0 ? attempt : 0};
  }
  Launch node;
  return torchrun_node(command, &node) ? node : launch_alone();
}
