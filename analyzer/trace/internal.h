// What the files behind trace.h share.
#pragma once

#include "analyzer/software/origin.h"
#include "analyzer/trace/trace.h"
#include "analyzer/util/strings.h"
#include "record.h"

enum { MAX_STACK_FRAMES = 1024 };  // with inlined functions expanded

typedef struct {
  const char *key;
  const char *value;
} MetaEntry;

typedef struct {
  uint32_t site;
  bool foreign;
  Traits traits;
} Resolved;

// Read from the file when first needed.
typedef struct {
  ARRAY(Frame) frames;  // a native frame's inlined functions follow each other
  Map frame_runs;       // by frame id
  sqlite3_stmt *stack_query;
  KernelNames kernels;
  ARRAY(Resolved) resolved;
  Map resolved_by_id;
  Map site_ids;  // by a hash of the place
  ARRAY(Frame *) sites;
  Frame *scratch;  // the stack that was read last
} Stacks;

struct Trace {
  char *path;
  sqlite3 *db;
  void *copy;  // the mapped bytes of a recovered copy, or NULL
  size_t copy_size;
  Strings strings;
  ARRAY(MetaEntry) meta;
  ARRAY(const char *) own_packages;
  bool own_packages_differ;  // from those that the stored lines were found with
  const char *process_name;
  Stacks stacks;
  ARRAY(sqlite3_stmt *) lookups;
  Map lookup_by_sql;
};

void stacks_free(Stacks *stacks);

// These fill frame_symbols, and stack_blame and call_blame, which must be empty and writable.
bool annotate_symbols(Trace *trace);
bool annotate_blame(Trace *trace);
