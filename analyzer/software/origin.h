// Whose code a frame is, and which frame to blame. It goes by the names that the trace stores and never
// by this machine's files, so a trace reads the same everywhere.
#pragma once

#include "analyzer/software/frame.h"
#include "analyzer/software/platform.h"
#include "analyzer/util/strings.h"

typedef struct {
  Strings full;   // with parameters
  Strings plain;  // without scope, template arguments or parameters
} KernelNames;

void kernel_names_add(KernelNames *kernels, const char *name);
void kernel_names_free(KernelNames *kernels);

// Sets the origin and the traits, as far as the frame alone tells them.
void frame_identify(Frame *frame, const char *const *own_packages, size_t own_package_count);

// Corrects the origins that depend on a frame's neighbours. The order is that of trace_stack.
void origins_refine(Frame *frames, size_t count, const KernelNames *kernels);

// Returns the index of the frame to blame, in a stack that is not empty. `foreign` is set where that
// frame is only a fallback.
size_t blame_frame(const Frame *frames, size_t count, bool *foreign);

// The innermost frame under the blamed one that is an installed package's, and not the framework's own.
// Returns `blamed` where there is none.
size_t library_frame(const Frame *frames, size_t blamed);
bool launches_own_kernel(const Frame *frames, size_t blamed);

// Whether the frames, which lie between a clock read and the user's code, are a library's timer and nothing
// else: the user's own line then started or stopped it.
bool is_library_timer(const Frame *frames, size_t count);
