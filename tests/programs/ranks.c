// One rank of a job. Usage: ranks SCENARIO, under a launcher. The ranks do not talk: a collective kernel
// lasts as long as a real one would wait for the slowest rank.
#include "tests/programs/program.h"

enum { STRAGGLER = 1, STEPS = 12 };

static int rank(void) {
  const char *const names[] = {"RANK", "OMPI_COMM_WORLD_RANK", "SLURM_PROCID"};
  REPEAT(3) {
    const char *value = getenv(names[i]);
    if (value) return atoi(value);
  }
  return 0;
}

static void all_reduce(long ns) {
  CUfunction kernel;
  CHECK(cuModuleGetFunction(&kernel, gpu.module, "ncclDevKernel_AllReduce"));
  LAUNCH(kernel, NULL, &ns);
}

// The simulated driver takes 20 ms to compile PTX.
static void recompile(bool mine) {
  use_device(0);
  for (int step = 0; step < STEPS; step++) {
    CUmodule module;
    REPEAT(mine ? 3 : 0) CHECK(cuModuleLoadData(&module, ".version 8.0\n.target sm_80\n"));  // @load
    SPIN(NULL, 10 * MS);
    all_reduce(mine ? US : 60 * MS);
    SYNC();
  }
}

static void all_recompile(void) { recompile(true); }
static void one_recompiles(void) { recompile(rank() == STRAGGLER); }

static void one_has_more_work(void) {
  use_device(0);
  REPEAT(STEPS) {
    SPIN(NULL, rank() == STRAGGLER ? 80 * MS : 20 * MS);
    all_reduce(rank() == STRAGGLER ? US : 60 * MS);
  }
  SYNC();
}

static void one_never_comes(void) {
  use_device(0);
  REPEAT(3) all_reduce(US);
  SYNC();
  if (rank() == STRAGGLER) return;
  all_reduce(600000L * MS);
  SYNC();
}

SCENARIOS(SCENARIO(one_never_comes), SCENARIO(all_recompile), SCENARIO(one_recompiles),
          SCENARIO(one_has_more_work))
