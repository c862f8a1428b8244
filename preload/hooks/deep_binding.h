// A library that is loaded with RTLD_DEEPBIND prefers its own dependencies to any preload. Its calls of dlsym
// and of CUDA are led to the hooks at the thread's next dlsym or dlopen, since dlopen cannot be wrapped.
#pragma once

#include "preload/base/thread.h"

// The name of the library that this thread has loaded so, until it is dealt with.
extern THREAD_LOCAL char *deep_binding_pending;

void deep_binding_redirect_pending(void);
