// `cuwhy start` and `cuwhy stop` leave their request in a file in the trace's folder. A folder is one job,
// so its latest request also holds for a process that begins later.
#pragma once

#include "store/store.h"

typedef struct {
  char text[96];  // the request seen last
} RequestWatch;

// Returns a request only where it is another than the one seen last.
WindowRequest request_poll(RequestWatch *watch, const char *directory);
