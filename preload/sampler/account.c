#include "preload/sampler/account.h"

#define WRITE_PERIOD_NS (100 * NS_PER_MS)
#define LONGEST_WRITE_PERIOD_NS (5 * NS_PER_S)
// Every wake-up waits a little for its core. Such waits add up until they are worth a row.
#define SHORTEST_RUNNABLE_NS (SAMPLE_PERIOD_NS / 2)

enum { LATE_PERIODS = 3, IDLE_TIME_PER_WRITE = 4 };

static int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
static int64_t most(int64_t a, int64_t b) { return a > b ? a : b; }

void account_open(Account *account, Ring *ring, uint32_t thread_id, const Reading *first) {
  *account = (Account){.timeline = {.ring = ring, .thread_id = thread_id, .settled_ns = first->time_ns},
                       .last = *first,
                       .moved_ns = first->time_ns,
                       .still_ns = first->time_ns};
}

// The longer a thread has been idle, the longer its rows, so that hundreds of them do not fill the trace.
static bool is_time_to_write(const Account *account, int64_t time_ns) {
  int64_t period_ns = least((time_ns - account->moved_ns) / IDLE_TIME_PER_WRITE, LONGEST_WRITE_PERIOD_NS);
  return timeline_backlog_ns(&account->timeline, time_ns) >= most(period_ns, WRITE_PERIOD_NS);
}

bool account_needs_reading(const Account *account, int64_t time_ns) {
  return !account->is_starved && is_time_to_write(account, time_ns);
}

void account_still(Account *account, int64_t time_ns) {
  if (!account->last.wants_core && !account->is_starved)
    timeline_add(&account->timeline, account->still_ns, time_ns, account->last.sample);
  account->still_ns = time_ns;
}

// The wait began as early as the readings allow, and lasted at least until the thread was last seen still.
// Returns where the time that is left for samples begins.
static int64_t place_runnable(Account *account, int64_t time_ns) {
  int64_t owed_ns = account->owed_ns;
  if (owed_ns < SHORTEST_RUNNABLE_NS) return account->still_ns;
  int64_t start_ns = most(account->last.time_ns - account->unexplained_ns, account->still_ns - owed_ns);
  start_ns = timeline_reopen(&account->timeline, least(start_ns, time_ns - owed_ns));
  int64_t end_ns = least(start_ns + owed_ns, time_ns);
  timeline_add(&account->timeline, start_ns, end_ns,
               (Sample){.state = STATE_RUNNABLE, .stack_id = account->last.sample.stack_id});
  // More than a little can only be left of a wait that began before the first reading.
  account->owed_ns = least(owed_ns - (end_ns - start_ns), SAMPLE_PERIOD_NS);
  return end_ns;
}

// How much of the time between two readings one of them stands for.
static int64_t reach_ns(const Reading *own, const Reading *other, int64_t span_ns, int64_t cpu_ns,
                        int64_t period_ns) {
  if (span_ns <= LATE_PERIODS * period_ns) return (span_ns + 1) / 2;
  bool in_one_gap = own->call_id == other->call_id && other->sample.state != STATE_IN_CALL;
  if (!in_one_gap) return period_ns / 2;
  int64_t in_state_ns = own->sample.state == STATE_RUNNING ? cpu_ns : span_ns - cpu_ns;
  return own->sample.state == other->sample.state ? (in_state_ns + 1) / 2 : in_state_ns;
}

static void place_samples(Account *account, const Reading *reading, int64_t period_ns) {
  const Reading *last = &account->last;
  int64_t start_ns = place_runnable(account, reading->time_ns);
  int64_t end_ns = reading->time_ns;
  int64_t span_ns = end_ns - start_ns;
  int64_t cpu_ns = least(reading->cpu_ns - last->cpu_ns, span_ns);
  timeline_add(&account->timeline, start_ns, start_ns + reach_ns(last, reading, span_ns, cpu_ns, period_ns),
               last->sample);
  timeline_add(&account->timeline, end_ns - reach_ns(reading, last, span_ns, cpu_ns, period_ns), end_ns,
               reading->sample);
  account->unexplained_ns = reading->wants_core ? span_ns - cpu_ns : 0;
}

void account_add(Account *account, const Reading *reading, int64_t period_ns) {
  Reading *last = &account->last;
  bool has_run = reading->cpu_ns != last->cpu_ns;
  account->is_starved = !has_run && reading->wants_core && reading->queued_ns >= 0;
  if (!account->is_starved) {
    if (reading->queued_ns >= 0 && last->queued_ns >= 0)
      account->owed_ns += reading->queued_ns - last->queued_ns;
    place_samples(account, reading, period_ns);
    *last = *reading;
  }
  if (has_run) account->moved_ns = reading->time_ns;
  account->still_ns = reading->time_ns;
  if (account->is_starved || is_time_to_write(account, reading->time_ns))
    timeline_write_before(&account->timeline, last->time_ns - account->unexplained_ns);
}

void account_close(Account *account) { timeline_write_before(&account->timeline, INT64_MAX); }
