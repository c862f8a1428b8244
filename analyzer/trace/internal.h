// What the files behind trace.h share.
#pragma once

#include "analyzer/software/origin.h"
#include "analyzer/trace/piece.h"
#include "analyzer/trace/trace.h"
#include "analyzer/util/strings.h"
#include "record.h"

enum { MAX_STACK_FRAMES = 1024 };  // with inlined functions expanded

typedef struct {
  const char *key;
  const char *value;
} MetaEntry;

// Read from the file when first needed.
typedef struct {
  ARRAY(Frame) frames;  // a native frame's inlined functions follow each other
  Map frame_runs;       // by frame id
  sqlite3_stmt *stack_query;
  KernelNames kernels;
  ARRAY(ResolvedStack) resolved;
  Map resolved_by_id;
  Map site_ids;  // by a hash of the place
  ARRAY(Frame *) sites;
  ARRAY(uint32_t) paths;
  Map helpers;       // the functions that are thin helpers
  Map of_host_time;  // the native stacks of samples and waits
  unsigned traits;   // of all resolved stacks
  bool helpers_found;
  Frame *scratch;  // the stack that was read last
} Stacks;

struct Trace {
  char *path;
  sqlite3 *db;
  void *copy;  // the mapped bytes of a recovered copy, or NULL
  size_t copy_size;
  bool copy_is_open;  // `db` is the only way to a recovered copy, which has lost its name
  Strings strings;
  ARRAY(MetaEntry) meta;
  ARRAY(const char *) own_packages;
  bool own_packages_differ;  // from those that the stored lines were found with
  const char *process_name;
  Stacks stacks;
  TracePiece piece;
  ARRAY(sqlite3_stmt *) lookups;
  Map lookup_by_sql;
};

bool file_is_large(size_t bytes);  // it may hold more launches than are loaded at once

Stacks *stacks_of(Trace *trace);
size_t stacks_load(Stacks *stacks, uint32_t stack_id);  // into `scratch`; returns how many frames
void stacks_free(Stacks *stacks);

// Whether the frame is in a small function of the user's that many places call for one CUDA call.
bool is_thin_helper(const Stacks *stacks, uint32_t stack_id, const Frame *frame);
void helpers_find(Trace *trace);                                        // before the above; it uses `scratch`
size_t users_caller(const Frame *frames, size_t count, size_t callee);  // `count` where there is none

// These fill frame_symbols, and stack_blame and call_blame, which must be empty and writable.
bool annotate_symbols(Trace *trace);
bool annotate_blame(Trace *trace);
