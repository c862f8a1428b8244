// Names a thread so that another process can tell later whether it still runs. A trace's writer thread
// ends with its process, and at exec too.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
  char host[72];
  char boot_id[40];
  uint64_t pid_namespace;
  uint64_t start_ticks;
  int32_t pid;
  int32_t tid;
} Identity;

typedef enum { THREAD_GONE, THREAD_ALIVE, THREAD_OUT_OF_SIGHT } Liveness;

typedef struct {
  bool ended;
  bool own;    // one of cuwhy's
  int parent;  // of its process
  uint64_t start_ticks;
} ThreadStatus;

// False where /proc does not show the thread.
bool thread_status(int pid, int tid, ThreadStatus *status);

void identity_of_this_thread(Identity *identity);
Liveness identity_liveness(const Identity *identity);

// Threads of cuwhy's own have names that begin with this.
#define OWN_THREAD_PREFIX "cuwhy:"

// True once the program's threads have all ended through pthread_exit.
bool only_own_threads_remain(void);
