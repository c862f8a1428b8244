#include "preload/sampler/subject.h"

#include "preload/base/pages.h"
#include "preload/base/time.h"
#include "preload/base/window.h"
#include "preload/sampler/account.h"
#include "preload/sampler/native_sample.h"
#include "preload/sampler/peek.h"
#include "preload/sampler/python_sample.h"
#include "preload/sampler/task_files.h"
#include "preload/sampler/thinning.h"

// Longer than a step of the coarsest CPU clock, which is gVisor's.
#define REST_NS (20 * NS_PER_MS)

struct Subject {
  bool is_open;
  Account account;
  TaskFiles files;
  Thinning thinning;
  PythonHistory python;
  NativeHistory native;
};

static uint64_t latest_call(const Watch *watch) {
  return __atomic_load_n(&watch->call->call_id, __ATOMIC_RELAXED);
}

static bool has_rested(const Account *account) { return account->still_ns - account->moved_ns > REST_NS; }

bool subject_has_rested(const Watch *watch) {
  const Subject *subject = watch->subject;
  return subject && subject->is_open && has_rested(&subject->account);
}

// A kernel that counts waits for a core also counts CPU time exactly. With another, it takes a while to be
// sure.
static bool is_still(const Account *account, const Reading *reading) {
  const Reading *last = &account->last;
  if (reading->cpu_ns != last->cpu_ns || reading->call_id != last->call_id) return false;
  // While a thread waits for the GIL, it is the holder that moves.
  if (last->sample.activity != ACTIVITY_NONE && !account->is_starved) return false;
  return last->queued_ns >= 0 || (!last->wants_core && has_rested(account));
}

// Only its state can have changed: it may have been woken, and have no core yet.
static void visit_still_thread(Subject *subject, const Round *round, int64_t time_ns) {
  Account *account = &subject->account;
  if (!account_needs_reading(account, time_ns)) {
    account_still(account, time_ns);
    return;
  }
  Reading reading = account->last;
  reading.time_ns = time_ns;
  task_wants_core(&subject->files, &reading.wants_core);
  account_add(account, &reading, round->period_ns);
}

static void read_state(Watch *watch, Reading *reading) {
  Subject *subject = watch->subject;
  if (!task_wants_core(&subject->files, &reading->wants_core))
    reading->wants_core = watch->wait == NO_WAIT && reading->cpu_ns != subject->account.last.cpu_ns;
  if (!watch->call->start_ns && !watch->in_skipped_call)
    reading->sample.state = reading->wants_core ? STATE_RUNNING : STATE_WAITING;
}

static void read_stacks(Watch *watch, const Round *round, Sample *sample) {
  Subject *subject = watch->subject;
  peek_afresh();
  if (sample->state == STATE_IN_CALL || !python_sample(&round->output, watch, &subject->python, sample))
    native_sample(&round->output, watch, &subject->files, &subject->native, sample);
  if (sample->state == STATE_IN_CALL && !watch->in_skipped_call)
    sample->stack_id = __atomic_load_n(&watch->call->stack_id, __ATOMIC_RELAXED);
}

static bool read_clocks(const Watch *watch, Reading *reading) {
  struct timespec cpu;
  *reading = (Reading){.time_ns = now_ns(), .call_id = latest_call(watch)};
  if (next_clock_gettime(watch->cpu_clock, &cpu) != 0) return false;
  reading->cpu_ns = nanoseconds(&cpu);
  return true;
}

void subject_visit(Watch *watch, const Round *round) {
  if (!watch->subject) watch->subject = pages_map(sizeof *watch->subject);
  Subject *subject = watch->subject;
  Reading reading;
  if (!subject || !read_clocks(watch, &reading) || window_changes != round->window) return;
  Account *account = &subject->account;
  if (!subject->is_open) {
    *subject = (Subject){0};
    task_files_open(&subject->files, watch->tid);
  }
  bool is_due = thinning_is_due(&subject->thinning, reading.call_id, reading.time_ns);
  // A repeated sample may be out of date, however still the thread has been since.
  if (subject->is_open && is_still(account, &reading) && !(is_due && subject->thinning.has_repeated)) {
    visit_still_thread(subject, round, reading.time_ns);
    return;
  }
  reading.queued_ns = task_queued_ns(&subject->files);
  read_state(watch, &reading);
  bool repeats =
      !is_due && reading.sample.state != STATE_IN_CALL && account->last.sample.state != STATE_IN_CALL;
  if (repeats)
    reading.sample = account->last.sample;
  else
    read_stacks(watch, round, &reading.sample);
  if (reading.sample.state == STATE_IN_CALL)
    subject->thinning = (Thinning){0};
  else
    thinning_note_reading(&subject->thinning, repeats);
  if (subject->is_open)
    account_add(account, &reading, round->period_ns);
  else
    account_open(account, round->output.ring, watch->thread_id, &reading);
  subject->is_open = true;
}

void subject_close(Watch *watch) {
  Subject *subject = watch->subject;
  if (!subject || !subject->is_open) return;
  account_close(&subject->account);
  task_files_close(&subject->files);
  subject->is_open = false;
}
