// The one way in which the analyzer writes a trace: `cuwhy run` completes what it has just recorded.
#pragma once

#include "analyzer/trace/trace.h"

// Stores symbols and blame in the file, so that it reads the same on any machine.
bool trace_store_symbols(const char *file, const TraceOptions *options, Error *error);

// Stores a status from waitpid as the meta key exit_status or signal, after a prefix.
bool trace_store_ending(const char *file, const char *key_prefix, int wait_status);
