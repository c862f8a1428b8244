#include "preload/recorder/clock_reads.h"

#include "preload/base/options.h"
#include "preload/loader/driver_code.h"
#include "preload/stack/stack.h"

// A gap is the time between two calls that enqueue or await GPU work. Its first reads are always kept. Later
// ones are kept if they come from a new place, since logging or polling may precede the program's timer.
// Telling places apart is cheap only for a stack that is recognized, so it stops after a few that were not.
enum { ALWAYS_KEPT = 6, MAX_KEPT = 16, MAX_UNWINDS = 16 };

// How close to a wait a read must be to belong to it.
enum { DEADLINE_REACH_NS = 200000, CHECK_REACH_NS = 50000 };

typedef struct {
  int64_t time_ns;
  uint32_t stack_id;
  uint32_t skipped;
  uint32_t python_position;
} KeptRead;

static THREAD_LOCAL struct {
  bool any;         // whether the gap has had a read
  uint8_t kept;     // in this gap
  uint8_t written;  // how many of those are in the ring
  uint8_t unwinds;
  uint32_t plain_count;     // reads without a stack since the last kept one
  int64_t plain_ns[2];      // the latest of those, and the one before
  int64_t returned_ns;      // when the latest read returned; 0 once it was taken back
  int64_t check_until_ns;   // a read before this time checks a deadline
  uint32_t check_position;  // if Python still stands here
  KeptRead reads[MAX_KEPT];
} gap;

static uint32_t python_position(void) { return (uint32_t)stack_python_position(); }

static bool has_kept(uint32_t stack_id, uint32_t position) {
  for (int i = 0; i < gap.kept; i++) {
    if (position ? gap.reads[i].python_position == position : gap.reads[i].stack_id == stack_id) return true;
  }
  return false;
}

// Python's position tells places apart for much less than its whole stack.
static bool is_python_repeating(const void *caller) {
  uint32_t position = stack_is_interpreter_code(caller) ? python_position() : 0;
  return position && has_kept(0, position);
}

static bool keep_read(const Thread *thread, int64_t time_ns, const void *caller) {
  if (gap.kept == MAX_KEPT || gap.unwinds >= MAX_UNWINDS) return false;
  if (gap.kept >= ALWAYS_KEPT && is_python_repeating(caller)) return false;
  int saved_errno = host_enter();
  uint32_t earlier_unwinds = stack_unwind_count(thread->stacks);
  uint32_t stack_id = stack_capture(thread->stacks, thread->ring, (uintptr_t)caller);
  gap.unwinds += stack_unwind_count(thread->stacks) != earlier_unwinds;
  // A signal handler may have taken the last place since the check above.
  bool keep = gap.kept < ALWAYS_KEPT || (gap.kept < MAX_KEPT && !has_kept(stack_id, 0));
  if (keep) {
    uint32_t position = stack_python_is_readable(thread->stacks) ? python_position() : 0;
    gap.reads[gap.kept++] = (KeptRead){time_ns, stack_id, gap.plain_count, position};
    gap.plain_count = 0;
    thread_own_time(thread, time_ns, "describe");
    gap.returned_ns = now_ns();
  }
  host_leave(saved_errno);
  return keep;
}

static bool checks_deadline(int64_t time_ns, const void *caller) {
  bool waited_natively = gap.check_until_ns != INT64_MAX;
  bool checks =
      time_ns < gap.check_until_ns &&
      (stack_is_interpreter_code(caller) ? python_position() == gap.check_position : waited_natively);
  gap.check_until_ns = gap.returned_ns = 0;
  return checks;
}

void clock_note_read(const Thread *thread, const void *caller, const struct timespec *monotonic) {
  if (options.mode == MODE_LIGHT || thread->callback_in_flight) return;
  if (is_driver_code(caller)) return;
  int64_t time_ns = monotonic ? nanoseconds(monotonic) : now_ns();
  if (gap.check_until_ns && checks_deadline(time_ns, caller)) return;
  gap.any = true;
  if (keep_read(thread, time_ns, caller)) return;
  gap.plain_count += gap.plain_count < UINT32_MAX;
  gap.plain_ns[1] = gap.plain_ns[0];
  gap.plain_ns[0] = gap.returned_ns = time_ns;
}

static void drop_latest_read(void) {
  if (gap.plain_count) {
    gap.plain_count--;
    gap.plain_ns[0] = gap.plain_ns[1];
  } else if (gap.kept > gap.written) {
    gap.plain_count = gap.reads[--gap.kept].skipped;
  }
  gap.returned_ns = 0;
}

void clock_drop_deadline_read(int64_t wait_start_ns) {
  if (gap.returned_ns && wait_start_ns - gap.returned_ns < DEADLINE_REACH_NS) drop_latest_read();
}

void clock_drop_reads_of_instruction(void) {
  uint32_t position = python_position();
  while (position && gap.kept > gap.written && !gap.plain_count &&
         gap.reads[gap.kept - 1].python_position == position) {
    drop_latest_read();
  }
}

void clock_expect_deadline_check(bool by_interpreter) {
  gap.check_position = python_position();
  gap.check_until_ns = by_interpreter && gap.check_position ? INT64_MAX : now_ns() + CHECK_REACH_NS;
}

static void write_read(const Thread *thread, KeptRead read) {
  RING_ROW(thread->ring, TABLE_CLOCK_READS, value_id(thread->id), value_int(read.time_ns),
           value_id(read.stack_id), value_int(read.skipped), value_int(0));
}

void clock_write_held(const Thread *thread) {
  while (gap.written < gap.kept) write_read(thread, gap.reads[gap.written++]);
}

static void begin_gap(void) {
  gap.any = false;
  gap.kept = gap.written = gap.unwinds = 0;
  gap.plain_count = 0;
  gap.returned_ns = 0;
}

void clock_flush(Thread *thread) {
  gap.check_until_ns = 0;
  if (!gap.any) return;
  clock_write_held(thread);
  if (gap.plain_count)
    write_read(thread, (KeptRead){.time_ns = gap.plain_ns[0], .skipped = gap.plain_count - 1});
  begin_gap();
}

void clock_after_fork_in_child(void) { begin_gap(); }
