// Short phrases on parts of a report. They are raw text, which each output makes safe in its own way.
#pragma once

#include <jansson.h>

// Returned by value, to be used within one expression, and cut where too long.
typedef struct {
  char text[640];
} Words;

Words words(const char *format, ...) __attribute__((format(printf, 1, 2)));

Words percent_words(double part, double whole);  // "41%", "<1%"
Words place_words(const json_t *location);       // "train.py:88 in step"; empty for NULL
Words at_words(const json_t *location);          // " at train.py:88", " in step"; empty for NULL
Words kernel_words(const char *name);            // without return type, namespaces and parameters
Words cause_words(const char *cause);            // of a row of `time`: "GPU working"
// "all 8 ranks", "ranks 0-2, 5", "3 processes". `names` are those of items of the report's `processes`.
Words processes_words(const json_t *report, json_t *names);

char *shell_word(const char *text);  // quoted where a shell needs that; the caller frees it
