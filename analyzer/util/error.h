#pragma once

#include <stdbool.h>

enum { EXIT_BAD_INPUT = 2 };

// Why something failed, as one line for the user.
typedef struct {
  char message[1024];
} Error;

// Returns false, so that a failing function can end with `return fail(error, ...)`.
bool fail(Error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));
