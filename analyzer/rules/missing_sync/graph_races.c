#include "analyzer/rules/missing_sync/graph_races.h"

#include "analyzer/model/operands.h"
#include "analyzer/util/text.h"

// Each race costs a pass over the nodes' times.
enum { MOST_GRAPH_RACES = 16, MOST_GRAPHS = 1024 };

typedef struct {
  GraphRaces *graphs;
  const Indexes *capture;
  uint32_t launch;
  Ordering *ordering;
  Races *races;
} Check;

// Which of its line's nodes a call made. They are taken to run in that order.
static size_t turn_of(const Check *check, uint32_t call) {
  const Call *calls = check->graphs->model->calls.items;
  size_t turn = 0;
  for (size_t i = 0; check->capture->items[i] != call; i++)
    turn += calls[check->capture->items[i]].stack == calls[call].stack &&
            captures_work(&calls[check->capture->items[i]]);
  return turn;
}

// Under --graph-nodes, counts the launches by what the two nodes' times show.
static void count_timed_launches(const Check *check, Pair pair, Race *race) {
  const Model *model = check->graphs->model;
  const Access *sides[] = {&pair.first, &pair.second};
  Interval *ran[] = {&pair.first_ran, &pair.second_ran};
  size_t turns[] = {turn_of(check, pair.first.call), turn_of(check, pair.second.call)}, met[2] = {0};
  NodeRuns runs = graph_node_runs(model, model->calls.items[check->launch].detail, pair.first.node_stack,
                                  pair.second.node_stack);
  size_t found = 0;
  for (size_t i = 0; i < runs.count; i++) {
    const NodeRun *run = &runs.items[i];
    if (i && run->launch != run[-1].launch) met[0] = met[1] = found = 0;
    for (size_t side = 0; side < 2; side++) {
      if (run->stack != sides[side]->node_stack || met[side]++ != turns[side]) continue;
      *ran[side] = run->when;
      if (++found == 2 && intervals_overlap(&model->scope, pair.second_ran))
        race_count(race, &pair, began_too_early(&pair));
    }
  }
  free(runs.items);
}

static void count_launches(const Check *check, Race *race) {
  const Model *model = check->graphs->model;
  for (uint32_t index = check->launch; index < model->calls.count; index++) {
    const Call *call = &model->calls.items[index];
    if (call->kind != KIND_GRAPH_LAUNCH || call->detail != model->calls.items[check->launch].detail ||
        !call->op || !call_in_scope(call))
      continue;
    race->unseen++;
    race_keep_interval(race, (Interval){call->start, call->end});
  }
}

static void add_race(const Check *check, Pair pair) {
  GraphRaces *graphs = check->graphs;
  if (graphs->sites.count == MOST_GRAPH_RACES || pair_is_private(graphs->model, &pair) ||
      (*map_slot(&graphs->sites, pair_key(graphs->model, &pair)))++)
    return;
  Race race = {.example = pair, .margin_ns = INT64_MAX};
  if (graphs->model->graph_nodes_timed) count_timed_launches(check, pair, &race);
  if (!race.seen && !race.unseen) count_launches(check, &race);
  ARRAY_PUSH(*check->races, race);
}

// `earlier_use` chains the accesses of each allocation: 1 + the index of the one before, or 0.
static void check_access(const Check *check, const Access *all, size_t at, size_t *earlier_use,
                         Map *last_use) {
  const Access *access = &all[at];
  const Allocation *allocation = live_memory_find(check->graphs->memory, access->address);
  if (!allocation) return;
  int64_t *last = map_slot(last_use, allocation->address);
  earlier_use[at] = (size_t)*last;
  *last = (int64_t)at + 1;
  for (size_t use = earlier_use[at], compared = 0; use && compared < MOST_PENDING;
       use = earlier_use[use - 1], compared++) {
    const Access *old = &all[use - 1];
    if (old->mark.stream != access->mark.stream && access_clash(old, access, allocation) == CLASH_SURE &&
        !ordering_precedes(check->ordering, old->mark, access->mark.stream))
      add_race(check, (Pair){*old, *access, allocation->call, .graph_launch = check->launch});
  }
}

static void replay_capture(Check *check, Accesses *accesses) {
  const Model *model = check->graphs->model;
  // No stream is a barrier in a graph.
  OrderingStream *streams = allocate(model->streams.count, sizeof *streams);
  check->ordering = ordering_create(streams, model->streams.count);
  size_t *earlier_use = allocate(accesses->count + 1, sizeof *earlier_use);
  Map last_use = {0};
  for (size_t i = 0, node = 0, at = 0; i < check->capture->count; i++) {
    const Call *call = &model->calls.items[check->capture->items[i]];
    if (call->kind == KIND_EVENT_RECORD) ordering_record(check->ordering, call->stream, call->object);
    if (call->kind == KIND_STREAM_WAIT_EVENT) ordering_wait(check->ordering, call->stream, call->object);
    if (!captures_work(call)) continue;
    Mark mark = ordering_enqueue(check->ordering, call->stream);
    for (; at < accesses->count && accesses->items[at].node == node; at++) {
      accesses->items[at].call = check->capture->items[i];
      accesses->items[at].mark = mark;
      check_access(check, accesses->items, at, earlier_use, &last_use);
    }
    node++;
  }
  map_free(&last_use);
  free(earlier_use);
  ordering_destroy(check->ordering);
  free(streams);
}

void graph_races_check(GraphRaces *graphs, uint32_t launch, Races *races) {
  const Call *call = &graphs->model->calls.items[launch];
  if (!graphs->captures.calls.count || !call_in_scope(call) || (call->flags & CALL_CONTENTS_STALE) ||
      graphs->checked.count >= MOST_GRAPHS || (*map_slot(&graphs->checked, call->detail))++)
    return;
  GraphNodes nodes = graph_nodes_of(graphs->footprints, call->detail);
  Check check = {.graphs = graphs, .launch = launch, .races = races};
  if (!nodes.footprint.orders_unseen) check.capture = captures_find(&graphs->captures, &nodes.stacks);
  if (check.capture) replay_capture(&check, &nodes.footprint.accesses);
  free(nodes.footprint.accesses.items);
  free(nodes.stacks.items);
}

void graph_races_free(GraphRaces *graphs) {
  captures_free(&graphs->captures);
  map_free(&graphs->checked);
  map_free(&graphs->sites);
}
