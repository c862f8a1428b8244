#include "analyzer/model/dependence.h"

#include "analyzer/model/touches.h"

enum { SAMPLED_PAIRS = 5, MOST_OPS = 4000, FEW_OPS = 3, EARLY_PART = 8, NEAR_BYTES = 64 };

// How one turn uses one address.
typedef struct {
  uint32_t first_op, last_op;  // counted from 1 in the turn
  uint8_t first_kind, last_kind, position;
  bool may_update;  // the program's own kernel takes it without const
} Usage;

typedef struct {
  Map numbers;  // by address
  ARRAY(Usage) usages;
  uint32_t op_count;
} Turn;

static void add_touch(Turn *turn, const Touch *touch) {
  int64_t *number = map_slot(&turn->numbers, touch->address);
  if (!*number || !turn->usages.count) {
    ARRAY_PUSH(turn->usages, (Usage){.first_op = turn->op_count, .position = touch->position});
    *number = (int64_t)turn->usages.count;
  }
  Usage *usage = &turn->usages.items[*number - 1];
  if (usage->first_op == turn->op_count) usage->first_kind |= touch->kind;
  usage->last_kind = touch->kind | (usage->last_op == turn->op_count ? usage->last_kind : 0);
  usage->last_op = turn->op_count;
  usage->may_update |= usage->first_op == turn->op_count && touch->kind == (TOUCH_READS | TOUCH_WRITES);
}

static Turn read_turn(const Model *model, uint32_t first, uint32_t end) {
  Turn turn = {0};
  Touches touches = {0};
  for (uint32_t call = first; call < end && turn.op_count < MOST_OPS; call++) {
    if (!op_is_work(&model->ops.items[model->calls.items[call].op]) || !call_serves(model, call, first))
      continue;
    touches.count = 0;
    turn.op_count++;
    touches_add(&touches, model, call);
    for (size_t i = 0; i < touches.count; i++) add_touch(&turn, &touches.items[i]);
  }
  free(touches.items);
  return turn;
}

// A temporary is written and then read within its turn. What is left unread is the turn's result. Of a kernel
// that does not say what it writes, the same place in each turn has the same role.
static bool hands_on(const Usage *before, const Usage *after, uint32_t op_count) {
  if (after->may_update) return before->may_update || (before->last_kind & TOUCH_WRITES);
  bool same_role = before->first_op == after->first_op && before->position == after->position;
  bool only_adds = after->first_op == after->last_op && after->first_kind == (TOUCH_READS | TOUCH_WRITES) &&
                   op_count > FEW_OPS;
  if (2 * (after->first_op - 1) >= op_count || after->first_kind == TOUCH_WRITES || only_adds ||
      (same_role && after->first_kind == TOUCH_UNKNOWN))
    return false;
  // Later in a turn, a kernel whose arguments are unknown may have written it anew.
  bool is_early = EARLY_PART * (after->first_op - 1) < op_count;
  if (is_early && (after->first_kind & TOUCH_READS) && (before->first_kind & TOUCH_WRITES)) return true;
  return before->last_kind == TOUCH_UNKNOWN ? before->first_op == before->last_op
                                            : before->last_kind & TOUCH_WRITES;
}

// A stencil reads the last turn's result from just beside where that was written.
static bool reads_beside_a_result(const Turn *before, uint64_t address) {
  for (uint64_t near = address - NEAR_BYTES; near <= address + NEAR_BYTES; near += sizeof(float)) {
    const int64_t *number = map_find(&before->numbers, near);
    if (number && before->usages.count && (before->usages.items[*number - 1].last_kind & TOUCH_WRITES))
      return true;
  }
  return false;
}

static bool pair_is_separate(const Model *model, const uint32_t starts[3]) {
  Turn before = read_turn(model, starts[0], starts[1]), after = read_turn(model, starts[1], starts[2]);
  bool differs = false, depends = false;
  for (const MapEntry *entry = after.numbers.entries; entry < map_end(&after.numbers); entry++) {
    if (!entry->used) continue;
    const int64_t *earlier_use = map_find(&before.numbers, entry->key);
    const Usage *usage = &after.usages.items[entry->value - 1];
    differs |= !earlier_use;
    depends |= !earlier_use && usage->first_kind == TOUCH_READS && reads_beside_a_result(&before, entry->key);
    depends |= earlier_use && before.usages.count &&
               hands_on(&before.usages.items[*earlier_use - 1], usage, after.op_count);
  }
  map_free(&before.numbers);
  map_free(&after.numbers);
  free(before.usages.items);
  free(after.usages.items);
  bool alike = 4 * llabs((int64_t)before.op_count - after.op_count) <= after.op_count;
  return alike && differs && !depends;
}

bool turns_are_separate(const Model *model, const Loop *loop) {
  const uint32_t *starts = loop->turn_starts.items;
  size_t tried = 0, separate = 0;
  for (size_t run = 0; run < loop->runs.count && tried < SAMPLED_PAIRS;
       starts += loop->runs.items[run++].turns) {
    uint32_t turns = loop->runs.items[run].turns;
    // Each sample is at another place in its run.
    size_t stride = 1 + turns / SAMPLED_PAIRS;
    for (size_t at = 0; at + 2 < turns && tried < SAMPLED_PAIRS; at += stride, tried++)
      separate += pair_is_separate(model, starts + at);
  }
  return 2 * separate > tried;
}
