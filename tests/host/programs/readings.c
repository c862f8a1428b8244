// Feeds one thread's account with the readings on standard input, and prints its rows. A line is "still
// TIME", or "STATE TIME CPU QUEUED CALL STACK" in microseconds. The states `spinning` and `blocked` are
// inside a call.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "preload/sampler/account.h"

void ring_put_row(Ring *ring, Table table, const Value *values, size_t count) {
  (void)ring, (void)table, (void)count;
  printf("%.*s %ld %ld %ld\n", (int)values[3].number, (const char *)values[3].bytes,
         (long)(values[1].number / NS_PER_US), (long)((values[1].number + values[2].number) / NS_PER_US),
         (long)values[5].number);
}

static int64_t next_number(void) {
  const char *word = strtok(NULL, " ");
  return word ? strtoll(word, NULL, 10) : 0;
}

int main(void) {
  Account account;
  char line[128];
  for (int count = 0; fgets(line, sizeof line, stdin); count++) {
    const char *state = strtok(line, " ");
    Reading reading = {.time_ns = next_number() * NS_PER_US};
    reading.cpu_ns = next_number() * NS_PER_US;
    reading.queued_ns = next_number() * NS_PER_US;
    reading.call_id = (uint64_t)next_number();
    reading.sample.stack_id = (uint32_t)next_number();
    reading.wants_core = !strcmp(state, "running") || !strcmp(state, "spinning");
    if (!strcmp(state, "running")) reading.sample.state = STATE_RUNNING;
    if (!strcmp(state, "waiting")) reading.sample.state = STATE_WAITING;
    if (count == 0)
      account_open(&account, NULL, 1, &reading);
    else if (!strcmp(state, "still"))
      account_still(&account, reading.time_ns);
    else
      account_add(&account, &reading, SAMPLE_PERIOD_NS);
  }
  account_close(&account);
}
