// Each idle interval ends when some op starts. Walking back from that op's call shows what the host was
// doing meanwhile, and each piece goes to whoever owns it.
//
// A fault also exposes host work that is not its own: after a cudaFree has drained the GPU, the GPU sits out
// whatever comes next. That goes to the fault's finding too, as far as its fix was found to recover it.
#include "analyzer/analysis/accounting.h"

#include "analyzer/model/search.h"
#include "analyzer/model/tracing_cost.h"
#include "analyzer/rules/registry.h"
#include "analyzer/util/fields.h"

// A rule would have claimed an idle time this long if it repeated.
static const int64_t LONG_PIECE = 10 * MILLISECOND;

// Time that a more specific finding may have exposed.
typedef struct {
  unsigned owner;
  int64_t ns;
} LoosePiece;

// The latest idle interval that had a cause.
typedef struct {
  unsigned cause;
  int64_t until;  // idle intervals that begin before this continue it
} Stall;

typedef struct {
  const Analysis *analysis;
  const Model *model;
  Intervals peer_waits;  // within the scope
  Accounts accounts;
  int64_t recoverable[MAX_OWNERS];          // by each rule's findings
  int64_t exposed[MAX_OWNERS][MAX_OWNERS];  // by the rule that exposed it, then by its owner so far
  Stall stall;
  // The rest is about the idle interval that is being walked.
  Interval left;
  unsigned cause;  // the most specific rule with a finding that was met in it
  ARRAY(LoosePiece) loose;
} Ledger;

// Takes what is left from `start` on, and returns how much of it is to be accounted.
static int64_t take_from(Ledger *ledger, int64_t start) {
  Interval piece = {later(start, ledger->left.start), ledger->left.end};
  if (!length_of(piece)) return 0;
  ledger->left.end = piece.start;
  return intervals_overlap(&ledger->model->scope, piece) - intervals_overlap(&ledger->peer_waits, piece);
}

static void add_loose(Ledger *ledger, unsigned owner, int64_t ns) {
  for (size_t i = 0; i < ledger->loose.count; i++) {
    if (ledger->loose.items[i].owner != owner) continue;
    ledger->loose.items[i].ns += ns;
    return;
  }
  ARRAY_PUSH(ledger->loose, (LoosePiece){owner, ns});
}

static void book(Ledger *ledger, uint32_t call, int64_t start, unsigned owner, int64_t tracing) {
  const Call *made = &ledger->model->calls.items[call];
  Accounts *accounts = &ledger->accounts;
  int64_t end = ledger->left.end, length = take_from(ledger, start);
  tracing = earlier(tracing, length);
  bool repeats = (made->marks & MARK_REPEATS) && made->start > ledger->model->warm;
  bool is_loose = repeats && (!owner || owner >= OWNER_RULES);
  if (ledger->recoverable[owner] && (!ledger->cause || owner < ledger->cause)) ledger->cause = owner;
  if (!owner && (!repeats || (length > LONG_PIECE && ledger->model->timed_work_count)))
    owner = OWNER_START_UP;
  if (is_loose && length > tracing) add_loose(ledger, owner, length - tracing);
  accounts->idle[OWNER_TRACING] += tracing;
  accounts->idle[owner] += length - tracing;
  if (owner != OWNER_START_UP || length - tracing <= length_of(accounts->longest_start_up)) return;
  // What a library does on its own, such as its clean-up at exit, has no line to show.
  if (!made->blamed_stack || trace_stack_is_foreign(ledger->model->trace, made->blamed_stack)) return;
  accounts->longest_start_up = (Interval){end - length + tracing, end};
  accounts->longest_start_up_call = call;
}

// Time in which a stream stood behind a callback is that callback's.
static unsigned callback_owner(const Ledger *ledger, uint32_t index) {
  const Op *op = &ledger->model->ops.items[index];
  return op->kind == OP_CALLBACK ? ledger->analysis->call_owners[op->call] : OWNER_NONE;
}

// The same for a callback that ran for most of what is left from `start` on.
static unsigned running_callback_owner(const Ledger *ledger, int64_t start) {
  const Model *model = ledger->model;
  Interval piece = {later(start, ledger->left.start), ledger->left.end};
  int64_t middle = piece.start + length_of(piece) / 2;
  size_t begun;
  FIRST_NOT(begun, model->callbacks.count, model->callbacks.items[at].start <= middle);
  const CallbackRun *run = begun ? &model->callbacks.items[begun - 1] : NULL;
  return run && run->end >= middle ? callback_owner(ledger, run->op) : OWNER_NONE;
}

// Returns the call before the gap: the thread's own, or the one that woke it.
static uint32_t walk_gap(Ledger *ledger, uint32_t index) {
  const Model *model = ledger->model;
  size_t count;
  const Wake *wakes = call_wakes(model, index, &count);
  uint32_t before =
      count && wakes[count - 1].by_call ? wakes[count - 1].by_call : model->calls.items[index].previous;
  const uint8_t *owners = ledger->analysis->gap_owners;
  // A thread that is handed work waits for whatever the other does before it hands over.
  unsigned owner = owners[index] || !count ? owners[index] : owners[wakes[count - 1].by_gap];
  const Wait *waits = call_waits(model, index, &count);
  while (count--) {
    if (!waits[count].outside) continue;
    book(ledger, index, waits[count].end, owner, 0);
    book(ledger, index, waits[count].start, OWNER_OUTSIDE, 0);
  }
  book(ledger, index, model->calls.items[before].end, owner,
       model->hook_cost_ns + call_own_time(model, index, false));
  return before;
}

static void walk_back(Ledger *ledger, uint32_t index, Interval idle) {
  const Model *model = ledger->model;
  const Call *call = &model->calls.items[index];
  const uint8_t *owners = ledger->analysis->call_owners;
  ledger->left = idle;
  ledger->cause = OWNER_NONE;
  ledger->loose.count = 0;
  unsigned behind = callback_owner(ledger, model->ops.items[call->op].previous);
  book(ledger, index, call->end, behind ? behind : owners[index], 0);
  if (call->start > idle.end + CLOCK_SKEW)
    index = model->threads.items[call->thread].calls.items[thread_position(model, call->thread, idle.end)];
  while (index && length_of(ledger->left)) {
    call = &model->calls.items[index];
    unsigned owner = call_synchronizes(call) ? running_callback_owner(ledger, call->start) : OWNER_NONE;
    if (!owner) owner = callback_owner(ledger, call->awaited);
    if (!owner) owner = owners[index];
    book(ledger, index, call->start, owner,
         tracing_in_call(model, index) + call_own_time(model, index, true));
    if (length_of(ledger->left)) index = walk_gap(ledger, index);
  }
  ledger->accounts.idle[OWNER_NONE] += take_from(ledger, idle.start);
  // A little work, such as a small copy, does not end a stall.
  if (ledger->cause)
    ledger->stall = (Stall){ledger->cause, idle.end + length_of(idle)};
  else if (idle.start < ledger->stall.until)
    ledger->cause = ledger->stall.cause;
  for (size_t i = 0; i < ledger->loose.count; i++)
    ledger->exposed[ledger->cause][ledger->loose.items[i].owner] += ledger->loose.items[i].ns;
}

static void sum_findings(Ledger *ledger) {
  FOR_EACH_ITEM(finding, ledger->analysis->findings) {
    for (size_t rule = 0; RULES[rule]; rule++)
      if (field_is(finding, "rule", RULES[rule]->name))
        ledger->recoverable[OWNER_RULES + rule] += (int64_t)(field_number(finding, "recoverable_s") * SECOND);
  }
}

// Each owner keeps what its own findings recover.
static void hand_over_exposed_time(Ledger *ledger) {
  int64_t *idle = ledger->accounts.idle;
  for (unsigned rule = OWNER_RULES; rule < MAX_OWNERS; rule++) {
    for (unsigned owner = 0; owner < MAX_OWNERS && idle[rule] < ledger->recoverable[rule]; owner++) {
      int64_t spare = earlier(ledger->exposed[rule][owner], idle[owner] - ledger->recoverable[owner]);
      int64_t moved = later(0, earlier(spare, ledger->recoverable[rule] - idle[rule]));
      idle[owner] -= moved;
      idle[rule] += moved;
    }
  }
}

// For each busy interval, the call whose op began it.
static uint32_t *find_starters(const Model *model, const Intervals *busy) {
  uint32_t *starters = allocate(busy->count + 1, sizeof *starters);
  size_t at = 0;
  for (const Op *op = model->ops.items + 1; op < model->ops.items + model->ops.count; op++) {
    if (!op->timed || !op_is_work(op)) continue;
    if (at >= busy->count || busy->items[at].start != op->start) at = intervals_after(busy, op->start);
    if (at < busy->count && busy->items[at].start == op->start) starters[at++] = op->call;
  }
  uint32_t last = (uint32_t)model->calls.count - 1;
  while (last > 1 && model->work_count && !model->threads.items[model->calls.items[last].thread].enqueues)
    last--;
  while (model->calls.items[last].marks & MARK_NESTED) last = model->calls.items[last].previous;
  starters[busy->count] = last;
  return starters;
}

static Intervals peer_waits(const Model *model) {
  Intervals waits = {0};
  for (size_t i = 1; i < model->ops.count; i++)
    if (model->ops.items[i].waits_for_peer)
      intervals_add(&waits, (Interval){model->ops.items[i].start, model->ops.items[i].end});
  intervals_merge(&waits);
  intervals_clip(&waits, &model->scope);
  return waits;
}

Accounts account_time(const Analysis *analysis) {
  const Model *model = analysis->model;
  const Intervals *busy = model->busy;
  Ledger ledger = {.analysis = analysis, .model = model, .peer_waits = peer_waits(model)};
  Accounts *accounts = &ledger.accounts;
  accounts->wall = intervals_length(&model->scope);
  sum_findings(&ledger);
  uint32_t *starters = find_starters(model, busy);
  for (size_t i = 0; i <= busy->count; i++) {
    Interval idle = {i ? busy->items[i - 1].end : model->start,
                     i < busy->count ? busy->items[i].start : model->end};
    accounts->peer_wait += intervals_overlap(&ledger.peer_waits, idle);
    if (length_of(idle)) walk_back(&ledger, starters[i], idle);
    if (i < busy->count) accounts->busy += intervals_overlap(&model->scope, busy->items[i]);
  }
  hand_over_exposed_time(&ledger);
  free(starters);
  free(ledger.loose.items);
  free(ledger.peer_waits.items);
  return *accounts;
}

static void add_row(json_t *rows, const char *cause, int64_t ns) {
  if (ns > 0)
    json_array_append_new(rows, json_pack("{s:s,s:o}", "cause", cause, "seconds", seconds_json(ns)));
}

json_t *accounts_json(const Accounts *accounts) {
  json_t *rows = json_array();
  add_row(rows, "gpu-busy", accounts->busy);
  for (size_t rule = 0; RULES[rule]; rule++)
    add_row(rows, RULES[rule]->name, accounts->idle[OWNER_RULES + rule]);
  add_row(rows, "start-up", accounts->idle[OWNER_START_UP]);
  add_row(rows, "outside-input", accounts->idle[OWNER_OUTSIDE]);
  add_row(rows, "peer-wait", accounts->peer_wait);
  add_row(rows, "tracing", accounts->idle[OWNER_TRACING]);
  add_row(rows, "other", accounts->idle[OWNER_NONE]);
  return rows;
}
