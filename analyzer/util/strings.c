#include "analyzer/util/strings.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

// Sets `key` to the one that the text has, or would get.
static const char *find(const Strings *strings, const char *text, uint64_t *key) {
  for (*key = XXH3_64bits(text, strlen(text));; ++*key) {
    const int64_t *position = map_find(&strings->positions, *key);
    if (!position) return NULL;
    if (!strcmp(strings->texts.items[*position], text)) return strings->texts.items[*position];
  }
}

const char *strings_add(Strings *strings, const char *text) {
  if (!text) return NULL;
  uint64_t key = 0;
  const char *known = find(strings, text, &key);
  if (known) return known;
  *map_slot(&strings->positions, key) = (int64_t)strings->texts.count;
  ARRAY_PUSH(strings->texts, format_text("%s", text));
  return strings->texts.items[strings->texts.count - 1];
}

bool strings_contain(const Strings *strings, const char *text) {
  uint64_t key = 0;
  return find(strings, text, &key) != NULL;
}

void strings_free(Strings *strings) {
  for (size_t i = 0; i < strings->texts.count; i++) free(strings->texts.items[i]);
  free(strings->texts.items);
  map_free(&strings->positions);
  *strings = (Strings){0};
}
