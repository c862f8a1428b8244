// Each program here holds several scenarios, and runs the one that its first argument names.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/host/probe.h"

#define CHECK(condition) ((condition) ? (void)0 : fail(#condition, __LINE__))
#define SCENARIO(function) \
  { #function, function }
#define SCENARIOS(...)                                                       \
  int main(int count, char **arguments) {                                    \
    static const Scenario scenarios[] = {__VA_ARGS__, {NULL, NULL}};         \
    return count > 1 ? run_scenario(scenarios, arguments[1]) : EXIT_FAILURE; \
  }

typedef struct {
  const char *name;
  void (*run)(void);
} Scenario;

_Noreturn static inline void fail(const char *condition, int line) {
  fprintf(stderr, "line %d: %s\n", line, condition);
  exit(EXIT_FAILURE);
}

static inline int run_scenario(const Scenario *scenario, const char *name) {
  while (scenario->name && strcmp(scenario->name, name) != 0) scenario++;
  CHECK(scenario->name);
  scenario->run();
  return EXIT_SUCCESS;
}
