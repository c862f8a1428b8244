// The system calls that the store shares. Those that a program's thread makes are no cancellation points.
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#include "time_units.h"

int64_t clock_ns(clockid_t clock);
int32_t this_tid(void);

// A counter that threads can sleep on.
typedef _Atomic uint32_t Signal;
void signal_raise(Signal *signal);
// Returns once the counter differs from `seen`, the time is up, or for no reason.
void signal_wait(Signal *signal, uint32_t seen, int64_t timeout_ns);

// Starts a detached thread with every signal blocked. Returns 0 or an error number.
int start_quiet_thread(void *(*run)(void *), void *argument);

// Gives the calling thread an empty descriptor table of its own. False where the system forbids it.
bool leave_descriptor_table(void);

// Opens a file under a high number, where neither a stray write to stderr nor the program's next open
// meets it.
int open_aside(const char *path, int flags);

// Both return false with errno set. A read past the end of the file leaves `*got` short.
bool write_at(int descriptor, const void *bytes, size_t count, int64_t offset);
bool read_at(int descriptor, void *bytes, size_t count, int64_t offset, size_t *got);

// Reads the start of a file as a string, which is empty on failure.
bool read_small_file(const char *path, char *text, size_t size);

// With its parents. Whoever then uses the folder learns of a failure.
void make_folders(const char *directory);

// Writes `path` and `suffix` to a buffer of PATH_MAX bytes.
bool path_with_suffix(char *result, const char *path, const char *suffix);
