// What `cuwhy run` does once the program has ended.
#pragma once

#include <sys/types.h>

#include "analyzer/run/folder.h"
#include "analyzer/run/program.h"
#include "analyzer/trace/trace.h"

typedef struct {
  const char *name;  // of the program
  Program program;
  Folder folder;
  TraceOptions options;
  bool quiet;
  pid_t child;
  int wait_status;
} Run;

// Completes the run's files and gives the verdict, or leaves both to the job's last rank.
void run_finish(const Run *run);
