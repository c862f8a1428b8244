// The C library's blocking functions that are hooked.
#pragma once

#include "processor.h"

// The last two take their kind from what they read.
typedef enum {
  WAIT_SLEEP,
  WAIT_THREAD,
  WAIT_GIL,
  WAIT_SOCKET,
  WAIT_POLL,
  WAIT_DESCRIPTOR,
  WAIT_STREAM
} WaitKind;

// Says which of the clock reads around a wait are part of it, and so no timer of the program's.
typedef enum {
  TIMEOUT_NONE,       // or a length of time
  TIMEOUT_BY_FLAGS,   // a length or a deadline
  TIMEOUT_DEADLINE,   // the read before it
  TIMEOUT_CONDITION,  // the read before it, and the one after it
} Timeout;

// Name, symbol version, kind, timeout, and which argument is the descriptor, the stream, or for a poll a
// number that is 0 where it watches nothing. sem_trywait never blocks, but Python reads the clock before it.
// Without a version, dlsym can return the functions for an older layout of pthread_cond_t.
// clang-format off
#define WAIT_HOOKS(X)                                                    \
  X(sleep,                  NULL,              SLEEP,      NONE,      0) \
  X(usleep,                 NULL,              SLEEP,      NONE,      0) \
  X(nanosleep,              NULL,              SLEEP,      NONE,      0) \
  X(clock_nanosleep,        NULL,              SLEEP,      BY_FLAGS,  0) \
  X(pthread_cond_wait,      CONDITION_VERSION, THREAD,     NONE,      0) \
  X(pthread_cond_timedwait, CONDITION_VERSION, THREAD,     CONDITION, 0) \
  X(pthread_cond_clockwait, NULL,              THREAD,     CONDITION, 0) \
  X(pthread_barrier_wait,   NULL,              THREAD,     NONE,      0) \
  X(pthread_join,           NULL,              THREAD,     NONE,      0) \
  X(sem_wait,               NULL,              THREAD,     NONE,      0) \
  X(sem_trywait,            NULL,              THREAD,     NONE,      0) \
  X(sem_timedwait,          NULL,              THREAD,     DEADLINE,  0) \
  X(sem_clockwait,          NULL,              THREAD,     DEADLINE,  0) \
  X(poll,                   NULL,              POLL,       NONE,      1) \
  X(__poll_chk,             NULL,              POLL,       NONE,      1) \
  X(ppoll,                  NULL,              POLL,       NONE,      1) \
  X(select,                 NULL,              POLL,       NONE,      0) \
  X(pselect,                NULL,              POLL,       NONE,      0) \
  X(epoll_wait,             NULL,              POLL,       NONE,      2) \
  X(epoll_pwait,            NULL,              POLL,       NONE,      2) \
  X(accept,                 NULL,              SOCKET,     NONE,      0) \
  X(accept4,                NULL,              SOCKET,     NONE,      0) \
  X(recv,                   NULL,              SOCKET,     NONE,      0) \
  X(__recv_chk,             NULL,              SOCKET,     NONE,      0) \
  X(recvfrom,               NULL,              SOCKET,     NONE,      0) \
  X(recvmsg,                NULL,              SOCKET,     NONE,      0) \
  X(read,                   NULL,              DESCRIPTOR, NONE,      0) \
  X(__read_chk,             NULL,              DESCRIPTOR, NONE,      0) \
  X(readv,                  NULL,              DESCRIPTOR, NONE,      0) \
  X(pread,                  NULL,              DESCRIPTOR, NONE,      0) \
  X(pread64,                NULL,              DESCRIPTOR, NONE,      0) \
  X(fgets,                  NULL,              STREAM,     NONE,      2) \
  X(fread,                  NULL,              STREAM,     NONE,      3) \
  X(getc,                   NULL,              STREAM,     NONE,      0) \
  X(__getdelim,             NULL,              STREAM,     NONE,      3)
// clang-format on
