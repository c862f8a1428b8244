#include "analyzer/model/clock_reads.h"

#include "analyzer/model/lookup.h"
#include "analyzer/software/origin.h"

ClockReads clock_reads_load(const Model *model) {
  ClockReads reads = {0};
  FOR_EACH_ROW(row, model, "SELECT thread_id, time_ns, stack_id, skipped FROM clock_reads") {
    ClockRead read = {model_time(model, sqlite3_column_int64(row, 1)),
                      model_thread_by_id(model, sqlite3_column_int64(row, 0)), sqlite3_column_int64(row, 2),
                      sqlite3_column_int64(row, 3) != 0};
    if (read.thread) ARRAY_PUSH(reads, read);
  }
  return reads;
}

void read_stack(const Model *model, uint32_t id, Stack *stack) {
  size_t total = trace_stack(model->trace, id, stack->all, MAX_STACK_FRAMES), native = 0;
  while (native < total && !stack->all[native].python) native++;
  stack->native_count = native;
  stack->frames = native < total ? stack->all + native : stack->all;
  stack->count = native < total ? total - native : total;
}

static bool is_users_or_their_timer(const Stack *stack, size_t from) {
  size_t users = from;
  while (users < stack->count && stack->frames[users].origin != ORIGIN_USER) users++;
  return users < stack->count && (users == from || is_library_timer(stack->frames + from, users - from));
}

// An extension module also reads the clock under the user's Python line.
static bool python_asked(const Stack *stack) {
  size_t at = 0;
  while (at < stack->native_count && (stack->all[at].traits.flags & TRAIT_C_LIBRARY)) at++;
  if (at < stack->native_count && stack->all[at].origin != ORIGIN_SYSTEM &&
      stack->all[at].origin != ORIGIN_USER)
    return false;
  return is_users_or_their_timer(stack, 0) || (stack->frames[0].traits.flags & TRAIT_TIMING);
}

static bool user_asked(const Stack *stack) {
  if (stack->count && stack->frames[0].python) return python_asked(stack);
  size_t at = 0;
  while (at < stack->count && stack->frames[at].origin == ORIGIN_SYSTEM) at++;
  return is_users_or_their_timer(stack, at);
}

bool clock_read_is_users(const Model *model, uint32_t id) {
  Stack stack;
  read_stack(model, id, &stack);
  return user_asked(&stack);
}
