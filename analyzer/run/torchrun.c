#include "analyzer/run/torchrun.h"

#include <string.h>

#include "analyzer/util/memory.h"
#include "analyzer/util/text.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

// Those from BACKEND on say where the nodes meet, which two jobs cannot share at one time.
enum { NODES, NODE_RANK, BACKEND, ENDPOINT, RUN_ID, ADDRESS, PORT, SETTINGS };

static const struct {
  const char *option, *variable, *usual;
} settings[SETTINGS] = {
    [NODES] = {"nnodes", "PET_NNODES", "1"},
    [NODE_RANK] = {"node_rank", "PET_NODE_RANK", "0"},
    [BACKEND] = {"rdzv_backend", "PET_RDZV_BACKEND", "static"},
    [ENDPOINT] = {"rdzv_endpoint", "PET_RDZV_ENDPOINT", ""},
    [RUN_ID] = {"rdzv_id", "PET_RDZV_ID", "none"},
    [ADDRESS] = {"master_addr", "PET_MASTER_ADDR", "127.0.0.1"},
    [PORT] = {"master_port", "PET_MASTER_PORT", "29500"},
};

// The words after the launcher's name; NULL for another program.
static char *const *launcher_words(char *const *command) {
  const char *program = path_name(command[0]);
  if (!strcmp(program, "torchrun")) return command + 1;
  if (!starts_with(program, "python")) return NULL;
  for (char *const *word = command + 1; *word && **word == '-' && word[1]; word++) {
    if (strcmp(*word, "-m") != 0) continue;
    bool found = !strcmp(word[1], "torch.distributed.run") || !strcmp(word[1], "torch.distributed.launch");
    return found ? word + 2 : NULL;
  }
  return NULL;
}

// torchrun takes any start of an option's name, with hyphens or underscores.
static bool is_option(const char *word, const char *name) {
  if (!starts_with(word, "--") || !strcspn(word + 2, "=")) return false;
  for (word += 2; *word && *word != '='; word++, name++) {
    if ((*word == '-' ? '_' : *word) != *name) return false;
  }
  return true;
}

static bool is_flag(const char *word) {
  static const char *const flags[] = {"module", "no_python", "run_path", "use_env", "virtual_local_rank"};
  for (size_t i = 0; i < COUNT_OF(flags); i++) {
    if (is_option(word, flags[i])) return true;
  }
  return !strcmp(word, "-m");
}

// Reads up to the script's name. False under --standalone, which overrides the meeting place.
static bool read_options(char *const *word, const char **values) {
  for (; *word && **word == '-' && strcmp(*word, "--") != 0; word++) {
    const char *option = *word, *value = strchr(option, '=');
    if (is_option(option, "standalone")) return false;
    if (value) {
      value++;
    } else if (!is_flag(option) && word[1] && *word[1] != '-') {
      value = *++word;
    }
    for (size_t i = 0; value && i < SETTINGS; i++) {
      if (is_option(option, settings[i].option)) values[i] = value;
    }
  }
  return true;
}

// "2" or "2:2". An elastic range has no number to wait for, and gives 0.
static long fixed_count(const char *text) {
  char *end;
  long least = strtol(text, &end, 10), most = *end == ':' ? strtol(end + 1, &end, 10) : least;
  return *end || least != most ? 0 : least;
}

bool torchrun_node(char *const *command, Launch *launch) {
  char *const *words = launcher_words(command);
  const char *values[SETTINGS];
  for (size_t i = 0; i < SETTINGS; i++) {
    const char *value = getenv(settings[i].variable);
    values[i] = value ? value : settings[i].usual;
  }
  if (!words || !read_options(words, values)) return false;
  long size = fixed_count(values[NODES]), rank = fixed_count(values[NODE_RANK]);
  if (size < 2 || rank < 0 || rank >= size) return false;
  uint64_t job = (uint64_t)size;
  for (size_t i = BACKEND; i < SETTINGS; i++) job = XXH3_64bits_withSeed(values[i], strlen(values[i]), job);
  bool numbered = !strcmp(values[BACKEND], "static");
  *launch = (Launch){.job = job, .rank = numbered ? rank : ANY_RANK, .size = size, .of_nodes = true};
  return true;
}
