// The course that the program's own threads took through its code: their calls, thread by thread, each as a
// path of places from the outermost frame inward.
#pragma once

#include "analyzer/model/model.h"

// Course.flags
enum {
  DOES_WORK = 1 << 0,
  MEETS_HOST = 1 << 1,  // a sync, or a copy to or from the host
  DOWNLOADS = 1 << 2,
  RUNS_BACKWARD = 1 << 3,
  RUNS_OPTIMIZER = 1 << 4,
};

// What the GPU was given.
typedef struct {
  double launches, time;
} Load;

// Positions in the course, without `end`.
typedef struct {
  uint32_t begin, end;
} Stretch;

typedef ARRAY(Stretch) Stretches;

typedef struct {
  uint32_t path, length;  // in trace_paths
  uint32_t leaf, kernel;  // the two last places of the path, which are no sites
} Symbol;

// The first five are by position.
typedef struct {
  const Model *model;
  uint32_t *calls, *symbols;
  uint16_t *shared;  // how many places a path has in common with the one before
  uint8_t *flags;
  Load *load_before;  // with the work of library threads that followed each call; has one more
  uint32_t count;
  ARRAY(Symbol) known;
  Stretches threads;  // cut at each pause in recording
} Course;

Course course_new(const Model *model);
void course_free(Course *course);

unsigned course_sites(const Course *course, uint32_t position);  // the path has two more places
uint32_t course_place(const Course *course, uint32_t position, unsigned depth);
unsigned course_shared(const Course *course, uint32_t position, uint32_t other);

static inline Load course_load(const Course *course, Stretch stretch) {
  const Load *from = &course->load_before[stretch.begin], *to = &course->load_before[stretch.end];
  return (Load){to->launches - from->launches, to->time - from->time};
}
