// The stack and host hooks as a library of their own, with no CUDA and no store behind them. It prints each
// row as a line of JSON: the table's name, then the values, with text in hexadecimal.
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

// What a CUDA call does: starts recording the thread, ends its gap, and returns the stack's id.
uint32_t probe_work(void);
// The same, and prints a row "mark" with the label and the id.
void probe_mark(const char *label);
uint32_t probe_unwinds(void);

// Runs the function as a stream callback, and prints a row "callback" with its wait for the GIL.
void probe_callback(void (*function)(void));
void probe_set_window(int open);
int probe_holds_gil(void);

// Captures until a signal stops the thread. It is released by an exit handler, and never returns.
void probe_work_until_held(void);
int probe_held_count(void);
// A period of 0 ends it.
void probe_read_clock_in_handler(int period_us);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
