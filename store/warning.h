// The one way in which the recorder speaks to the user.
#pragma once

// Notes which file stderr is. Call it before the program runs.
void warnings_note_stderr(void);

// One line on stderr, unless the program has put a file or socket of its own there. It raises no SIGPIPE,
// and is no cancellation point.
void warn_user(const char *format, ...) __attribute__((format(printf, 1, 2)));
