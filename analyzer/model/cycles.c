// NOLINTBEGIN(misc-no-recursion): paths and nesting are both bounded
#include "analyzer/model/cycles.h"

#include "analyzer/util/hash.h"

enum { LEAST_TURNS = 3, MOST_NESTING = 6, LEAST_PART = 50 };

// A place in the function that is being searched.
typedef struct {
  uint32_t place, visits, runs;
  uint32_t last_run;  // 1 + its index
  Stretch span;       // from its first visit in that run to its last
  uint64_t spanned;   // the same, summed over all runs
  uint32_t group;     // places that are visited in turn lead to one of them
  bool works, recurs;
} Place;

typedef struct {
  uint32_t begin, place;
} Visit;

typedef struct {
  const Course *course;
  const Stretches *runs;
  unsigned depth;
  ARRAY(Place) places;
  ARRAY(Visit) visits;   // each run's are followed by one that holds only its end
  Indexes first_visits;  // of each run, and one more
} Function;

typedef struct {
  const Course *course;
  unsigned nesting;
  uint32_t least_size;  // fewer calls are not searched
  Cycles *found;
} Search;

static void search_runs(Search search, const Stretches *runs);

static uint32_t size_of(const Stretches *runs) {
  uint32_t size = 0;
  for (size_t i = 0; i < runs->count; i++) size += runs->items[i].end - runs->items[i].begin;
  return size;
}

static bool recurs(uint64_t visits, uint64_t runs) { return visits >= LEAST_TURNS && 2 * visits >= 5 * runs; }

// The outermost depth at which the calls differ.
static unsigned parting_depth(const Course *course, const Stretches *runs) {
  uint32_t first = runs->items[0].begin;
  unsigned depth = course_sites(course, first) + 2;
  for (const Stretch *run = runs->items; run < ARRAY_END(*runs); run++) {
    depth = (unsigned)earlier(depth, course_shared(course, first, run->begin));
    for (uint32_t at = run->begin + 1; at < run->end; at++)
      depth = (unsigned)earlier(depth, course->shared[at]);
  }
  return depth;
}

static void add_visit(Function *function, Map *numbers, uint32_t run, Stretch visit) {
  uint32_t key = course_place(function->course, visit.begin, function->depth);
  int64_t *number = map_slot(numbers, key);
  if (!*number || !function->places.count) {
    ARRAY_PUSH(function->places, (Place){.place = key, .group = (uint32_t)function->places.count});
    *number = (int64_t)function->places.count;
  }
  Place *place = &function->places.items[*number - 1];
  if (place->last_run != run + 1) {
    place->runs++;
    place->last_run = run + 1;
    place->span.end = visit.begin;
  }
  place->visits++;
  place->spanned += visit.end - place->span.end;
  place->span.end = visit.end;
  for (uint32_t at = visit.begin; at < visit.end && !place->works; at++)
    place->works = function->course->flags[at] & DOES_WORK;
  ARRAY_PUSH(function->visits, (Visit){visit.begin, (uint32_t)*number - 1});
}

static void list_visits(Function *function) {
  Map numbers = {0};
  for (uint32_t run = 0; run < function->runs->count; run++) {
    Stretch whole = function->runs->items[run];
    ARRAY_PUSH(function->first_visits, (uint32_t)function->visits.count);
    for (uint32_t begin = whole.begin, end = begin; begin < whole.end; begin = end) {
      do end++;
      while (end < whole.end && function->course->shared[end] > function->depth);
      add_visit(function, &numbers, run, (Stretch){begin, end});
    }
    ARRAY_PUSH(function->visits, (Visit){.begin = whole.end});
  }
  ARRAY_PUSH(function->first_visits, (uint32_t)function->visits.count);
  for (size_t i = 0; i < function->places.count; i++)
    function->places.items[i].recurs =
        recurs(function->places.items[i].visits, function->places.items[i].runs);
  map_free(&numbers);
}

// As indexes of visits.
static Stretch visits_of(const Function *function, size_t run) {
  return (Stretch){function->first_visits.items[run], function->first_visits.items[run + 1] - 1};
}

static Place *place_visited(const Function *function, uint32_t visit) {
  return &function->places.items[function->visits.items[visit].place];
}

static uint32_t group_of(const Function *function, uint32_t place) {
  Place *places = function->places.items;
  while (places[place].group != place) place = places[place].group = places[places[place].group].group;
  return place;
}

// Places belong to one loop where one is visited between two visits of another.
static void group_places(Function *function) {
  for (size_t run = 0; run < function->runs->count; run++) {
    Stretch visits = visits_of(function, run);
    for (uint32_t visit = visits.begin; visit < visits.end; visit++)
      place_visited(function, visit)->span.end = visit + 1;
    uint32_t open_until = 0, open = 0;
    for (uint32_t visit = visits.begin; visit < visits.end; visit++) {
      if (!place_visited(function, visit)->recurs) continue;
      uint32_t group = group_of(function, function->visits.items[visit].place);
      if (visit >= open_until) open = group;
      function->places.items[group].group = open = group_of(function, open);
      open_until = (uint32_t)later(open_until, place_visited(function, visit)->span.end);
    }
  }
}

// The place with the fewest visits belongs to the outermost loop, if it is visited all along. A sync or an
// allocation alone is more often an extra of some turns than the rest of a loop around them.
static uint32_t choose_anchor(const Function *function, uint32_t group, uint32_t size) {
  uint32_t best = group;
  int best_rank = -1;
  for (uint32_t i = 0; i < function->places.count; i++) {
    const Place *place = &function->places.items[i], *rival = &function->places.items[best];
    if (!place->recurs || group_of(function, i) != group) continue;
    int rank = 2 * place->spanned >= size ? 1 + place->works : 0;
    if (rank > best_rank ||
        (rank == best_rank && (rank ? place->visits < rival->visits : place->visits > rival->visits))) {
      best = i;
      best_rank = rank;
    }
  }
  return best;
}

// After the anchor, the next turn begins where the run did: at the top of the loop's body.
static void cut_turns(const Function *function, Stretch visits, uint32_t anchor, Indexes *starts) {
  const Visit *all = function->visits.items;
  uint32_t top = all[visits.begin].place;
  if (function->places.items[top].visits < function->places.items[anchor].visits) top = anchor;
  bool passed = false;
  ARRAY_PUSH(*starts, all[visits.begin].begin);
  for (uint32_t visit = visits.begin; visit < visits.end; visit++) {
    if (passed && (all[visit].place == top || all[visit].place == anchor)) {
      ARRAY_PUSH(*starts, all[visit].begin);
      passed = false;
    }
    passed |= all[visit].place == anchor;
  }
}

Stretches cycle_turns(const Cycle *cycle) {
  Stretches turns = {0};
  const Stretch *run = cycle->runs.items;
  for (size_t i = 0; i < cycle->starts.count; i++) {
    while (run->end <= cycle->starts.items[i]) run++;
    uint32_t next = i + 1 < cycle->starts.count ? cycle->starts.items[i + 1] : UINT32_MAX;
    ARRAY_PUSH(turns, (Stretch){cycle->starts.items[i], (uint32_t)earlier(next, run->end)});
  }
  return turns;
}

// Takes the cycle.
static void add_cycle(Search search, Cycle cycle) {
  cycle.size = size_of(&cycle.runs);
  for (size_t i = 0; i < cycle.runs.count; i++) {
    Load load = course_load(search.course, cycle.runs.items[i]);
    cycle.load = (Load){cycle.load.launches + load.launches, cycle.load.time + load.time};
  }
  if (search.nesting < MOST_NESTING && recurs(cycle.size, cycle.starts.count)) {
    Stretches turns = cycle_turns(&cycle);
    search_runs((Search){search.course, search.nesting + 1,
                         (uint32_t)later(search.least_size, cycle.size / LEAST_PART), &cycle.inner},
                &turns);
    free(turns.items);
  }
  ARRAY_PUSH(*search.found, cycle);
}

// The regions are stretches of visits.
static void add_group(Search search, const Function *function, uint32_t group, Stretches *regions) {
  Cycle cycle = {.depth = function->depth};
  for (size_t i = 0; i < regions->count; i++)
    ARRAY_PUSH(cycle.runs, (Stretch){function->visits.items[regions->items[i].begin].begin,
                                     function->visits.items[regions->items[i].end].begin});
  uint32_t anchor = choose_anchor(function, group, size_of(&cycle.runs));
  cycle.anchor = function->places.items[anchor].place;
  for (size_t i = 0; i < regions->count; i++) cut_turns(function, regions->items[i], anchor, &cycle.starts);
  add_cycle(search, cycle);
}

// Sorts each visit into the region of a loop, by the loop's group, or else to its own place.
static void sort_visits(const Function *function, Stretches *regions, Stretches *elsewhere) {
  uint32_t *last_visits = allocate(function->places.count, sizeof *last_visits);
  const Visit *all = function->visits.items;
  for (size_t run = 0; run < function->runs->count; run++) {
    Stretch visits = visits_of(function, run);
    for (uint32_t visit = visits.begin; visit < visits.end; visit++)
      last_visits[group_of(function, all[visit].place)] = visit;
    for (uint32_t visit = visits.begin; visit < visits.end; visit++) {
      uint32_t group = group_of(function, all[visit].place);
      if (!place_visited(function, visit)->recurs) {
        ARRAY_PUSH(elsewhere[group], (Stretch){all[visit].begin, all[visit + 1].begin});
        continue;
      }
      ARRAY_PUSH(regions[group], (Stretch){visit, last_visits[group] + 1});
      visit = last_visits[group];
    }
  }
  free(last_visits);
}

// Returns whether it found a loop.
static bool search_function(Search search, const Stretches *runs, unsigned depth) {
  Function function = {.course = search.course, .runs = runs, .depth = depth};
  list_visits(&function);
  group_places(&function);
  size_t count = function.places.count, before = search.found->count;
  Stretches *regions = allocate(2 * count + 1, sizeof *regions), *elsewhere = regions + count;
  sort_visits(&function, regions, elsewhere);
  for (uint32_t place = 0; place < count; place++)
    if (regions[place].count) add_group(search, &function, place, &regions[place]);
  free(function.places.items);
  free(function.visits.items);
  free(function.first_visits.items);
  for (uint32_t place = 0; place < count; place++) {
    search_runs(search, &elsewhere[place]);
    free(regions[place].items);
    free(elsewhere[place].items);
  }
  free(regions);
  return search.found->count > before;
}

static void search_runs(Search search, const Stretches *runs) {
  uint32_t size = size_of(runs);
  if (!runs->count || size < search.least_size || !recurs(size, runs->count)) return;
  uint32_t first = runs->items[0].begin;
  unsigned depth = parting_depth(search.course, runs), sites = course_sites(search.course, first);
  if ((depth < sites + 2 && search_function(search, runs, depth)) || depth <= sites) return;
  // Each turn is a single call.
  Cycle cycle = {.depth = sites, .anchor = course_place(search.course, first, sites)};
  for (const Stretch *run = runs->items; run < ARRAY_END(*runs); run++) {
    ARRAY_PUSH(cycle.runs, *run);
    for (uint32_t at = run->begin; at < run->end; at++) ARRAY_PUSH(cycle.starts, at);
  }
  add_cycle(search, cycle);
}

static Interval time_of(const Course *course, Stretch stretch) {
  const Call *calls = course->model->calls.items;
  return (Interval){calls[course->calls[stretch.begin]].start, calls[course->calls[stretch.end - 1]].end};
}

// The place at which a thread enters the user's code; 0 for the process's first thread.
static uint32_t entry_of(const Course *course, Stretch thread) {
  const Model *model = course->model;
  if (model->calls.items[course->calls[thread.begin]].thread == model->calls.items[1].thread) return 0;
  unsigned depth = 0, sites = course_sites(course, thread.begin);
  while (depth < sites &&
         trace_site_frame(model->trace, course_place(course, thread.begin, depth))->origin != ORIGIN_USER)
    depth++;
  if (depth == sites) return course_place(course, thread.begin, 0);
  const Frame *frame = trace_site_frame(model->trace, course_place(course, thread.begin, depth));
  return (uint32_t)hash_mix(hash_text(frame->function), hash_text(frame->file)) | 1;
}

// Threads that come and go, as a server's do for its requests, are the turns of one loop.
static bool come_and_go(const Course *course, const Stretches *threads) {
  Interval all = {INT64_MAX, 0};
  int64_t sum = 0;
  for (size_t i = 0; i < threads->count; i++) {
    Interval life = time_of(course, threads->items[i]);
    all = (Interval){earlier(all.start, life.start), later(all.end, life.end)};
    sum += length_of(life) / (int64_t)threads->count;
  }
  const Call *calls = course->model->calls.items;
  // Pauses in recording cut one thread into several stretches.
  bool several = calls[course->calls[threads->items[0].begin]].thread !=
                 calls[course->calls[threads->items[threads->count - 1].begin]].thread;
  return several && threads->count >= LEAST_TURNS && LEAST_TURNS * sum <= length_of(all);
}

Cycles cycles_find(const Course *course) {
  Cycles found = {0};
  Search search = {course, 0, LEAST_TURNS, &found};
  Map numbers = {0};
  Stretches *teams = allocate(course->threads.count + 1, sizeof *teams);
  for (size_t i = 0; i < course->threads.count; i++) {
    uint32_t entry = entry_of(course, course->threads.items[i]);
    int64_t *number = map_slot(&numbers, entry);
    if (!*number) *number = (int64_t)numbers.count;
    ARRAY_PUSH(teams[*number - 1], course->threads.items[i]);
  }
  for (Stretches *team = teams; team < teams + numbers.count; team++) {
    if (come_and_go(course, team)) {
      Cycle cycle = {
          .runs = *team, .depth = parting_depth(course, team), .anchor = entry_of(course, team->items[0])};
      for (size_t i = 0; i < team->count; i++) ARRAY_PUSH(cycle.starts, team->items[i].begin);
      add_cycle(search, cycle);
    } else {
      search_runs(search, team);
      free(team->items);
    }
  }
  map_free(&numbers);
  free(teams);

  return found;
}

void cycles_free(Cycles *cycles) {
  for (size_t i = 0; i < cycles->count; i++) {
    free(cycles->items[i].runs.items);
    free(cycles->items[i].starts.items);
    cycles_free(&cycles->items[i].inner);
  }
  free(cycles->items);
}
// NOLINTEND(misc-no-recursion)
