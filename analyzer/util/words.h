// Short phrases. They are raw text, which each output makes safe in its own way.
#pragma once

// Returned by value, to be used within one expression, and cut where too long.
typedef struct {
  char text[640];
} Words;

Words words(const char *format, ...) __attribute__((format(printf, 1, 2)));
Words percent_words(double part, double whole);  // "41%", "<1%"

char *shell_word(const char *text);  // quoted where a shell needs that; the caller frees it
