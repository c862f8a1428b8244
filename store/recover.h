// The analyzer's side of the store: reading a trace whose process died or still runs, and steering one.
// Files are untrusted.
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum {
  RECORDING_COMPLETE,     // the .db file holds everything, and can be opened as it is
  RECORDING_INTERRUPTED,  // its process is gone, and left rings or an open transaction behind
  RECORDING_RUNNING,      // its process is alive on this host
  RECORDING_ELSEWHERE,    // unfinished, and written on another host: it may still be running
} RecordingState;

RecordingState recording_state(const char *db_path);

// Writes a whole trace, with what the rings hold, `unfinished` and the meta keys ending and ended_ns, to
// copy_path. Changes nothing beside db_path. On failure returns false with one line in `error`.
bool recording_recover_copy(const char *db_path, const char *copy_path, char *error, size_t error_size);

// The same for an interrupted recording, in place. It is then complete.
bool recording_recover_in_place(const char *db_path, char *error, size_t error_size);

// Asks every process that records into the folder, on any host, to start or stop recording.
bool recording_request(const char *directory, bool start, char *error, size_t error_size);
