#include "preload/recorder/ending.h"

#include <signal.h>
#include <unistd.h>

#include "preload/base/time.h"
#include "preload/recorder/call.h"
#include "preload/recorder/collector.h"
#include "store/system.h"

// The process is gone long before this, unless an earlier preload's exit handler waits for the held thread.
#define HOLD_NS (30 * NS_PER_S)
#define HEAD_START_NS (20 * NS_PER_MS)

static const int FAULTS[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
enum { FAULT_COUNT = sizeof FAULTS / sizeof *FAULTS };

static _Atomic int32_t leaving_tid;
static _Atomic pid_t leaving_pid;
static _Atomic int64_t leaving_since_ns;
static _Atomic int32_t overtime_tid;
static _Atomic pid_t overtime_pid;
static struct sigaction program_actions[FAULT_COUNT];

bool ending_take_lead(void) {
  if (!atomic_compare_exchange_strong(&leaving_tid, &(int32_t){0}, this_tid())) return false;
  leaving_since_ns = now_ns();
  leaving_pid = getpid();
  return true;
}

void ending_release_lead(void) { leaving_tid = 0; }

// The thread that came first keeps its lead, and so decides the exit status.
static void follow_first_leaver(void) {
  int32_t first = leaving_tid;
  if (!first || first == this_tid() || leaving_pid != getpid()) return;
  int64_t lead_ns = now_ns() - leaving_since_ns;
  while (leaving_tid == first) sleep_ns(NS_PER_MS);
  sleep_ns(HEAD_START_NS + (lead_ns < HOLD_NS ? lead_ns : 0));
}

void ending_prepare(const char *left_by, int status) {
  calls_note_thread_is_outside();
  if (collector_is_ours() && ending_take_lead()) {
    collector_settle(left_by, status);
    ending_release_lead();
    return;
  }
  // The first may take the lead again, for the wait after its exit handlers.
  follow_first_leaver();
  follow_first_leaver();
  ending_hold_in_overtime();
}

void ending_hold_in_overtime(void) {
  if (!overtime_tid || overtime_tid == this_tid() || overtime_pid != getpid()) return;
  for (int64_t end_ns = now_ns() + HOLD_NS; now_ns() < end_ns;) sleep_ns(100 * NS_PER_MS);
}

void ending_end_overtime(void) {
  for (int i = 0; i < FAULT_COUNT; i++) sigaction(FAULTS[i], &program_actions[i], NULL);
}

// On return the fault happens again, and meets the program's own action.
static void hold_faulting_thread(int number) {
  (void)number;
  ending_hold_in_overtime();
  ending_end_overtime();
}

void ending_begin_overtime(void) {
  overtime_pid = getpid();
  overtime_tid = this_tid();
  struct sigaction hold = {.sa_handler = hold_faulting_thread, .sa_flags = SA_ONSTACK};
  for (int i = 0; i < FAULT_COUNT; i++) sigaction(FAULTS[i], &hold, &program_actions[i]);
}
