// Narrows a large trace to the piece that a report needs. Views then hide the large tables under their own
// names, so every reader sees the piece alone. `main.call_log` is still the whole run.
#pragma once

#include "analyzer/trace/trace.h"

typedef struct {
  double from_s, to_s;  // as in AnalysisOptions
  const char *range;
  int64_t most_launches;  // a part with more is cut down to its end; 0 for the usual limit
} PieceRequest;

// All zeroes is the whole trace.
typedef struct {
  bool lacks_start, lacks_end;  // the trace has calls before it, and after it
  int64_t first_id, start_ns;   // of its first call
  // Where the part that was asked for is too large, only its end is judged:
  bool is_cut;
  double from_s, to_s;  // that end
  double asked_from_s;  // where the part began
  int64_t calls, launches_limit;
} TracePiece;

// Call it at most once, before anything but `meta` is read.
bool trace_narrow(Trace *trace, const PieceRequest *request, Error *error);
const TracePiece *trace_piece(const Trace *trace);

// CUWHY_MAX_LAUNCHES: 0 where it is not set, and -1 with `error` set where it is no number.
int64_t chosen_launch_limit(Error *error);

// Where a report begins that was asked to begin at `from_s`.
static inline double piece_judged_from(const TracePiece *piece, double from_s) {
  return piece->from_s > from_s ? piece->from_s : from_s;
}
