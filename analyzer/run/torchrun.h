// Reads from a torchrun command line which job it starts a node of.
#pragma once

#include <stdbool.h>

#include "analyzer/run/launcher.h"

// False unless the command is torchrun's, for a fixed number of several nodes.
bool torchrun_node(char *const *command, Launch *launch);
