// The findings that a project accepts. docs/ci.md describes the file.
#pragma once

#include <jansson.h>

#include "analyzer/util/error.h"
#include "analyzer/util/memory.h"

// An absent part matches everything.
typedef struct {
  const char *rule;
  char *cause, *file, *function;
  long line;
  long long address;   // in the binary that `file` names
  size_t source_line;  // in the suppression file
  bool used;
} Suppression;

typedef ARRAY(Suppression) Suppressions;

// Both add to `list`, which must be freed after a failure too. `name` is for messages.
bool suppressions_read(const char *path, Suppressions *list, Error *error);
bool suppressions_parse(const char *name, const char *bytes, size_t size, Suppressions *list, Error *error);
void suppressions_free(Suppressions *list);

// Marks those that match the finding, by any of its names, as used.
bool suppressions_match(Suppressions *list, const json_t *finding);
