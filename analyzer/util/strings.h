// A set of strings, each kept once. All zeroes is an empty one.
#pragma once

#include "analyzer/util/map.h"
#include "analyzer/util/memory.h"

typedef struct {
  Map positions;  // by hash
  ARRAY(char *) texts;
} Strings;

// Equal texts give the same pointer, which holds until the set is freed. NULL gives NULL.
const char *strings_add(Strings *strings, const char *text);
bool strings_contain(const Strings *strings, const char *text);
void strings_free(Strings *strings);
