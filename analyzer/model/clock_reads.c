#include "analyzer/model/clock_reads.h"

#include "analyzer/model/lookup.h"

ClockReads clock_reads_load(const Model *model) {
  ClockReads reads = {0};
  FOR_EACH_ROW(row, model, "SELECT thread_id, time_ns, stack_id, skipped FROM clock_reads") {
    ClockRead read = {model_time(model, sqlite3_column_int64(row, 1)),
                      model_thread_by_id(model, sqlite3_column_int64(row, 0)), sqlite3_column_int64(row, 2),
                      sqlite3_column_int64(row, 3) != 0};
    if (read.thread) ARRAY_PUSH(reads, read);
  }
  return reads;
}
