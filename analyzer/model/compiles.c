#include "analyzer/model/compiles.h"

#include <string.h>

#include "analyzer/model/lookup.h"
#include "analyzer/software/platform.h"

Compile call_compile(const Model *model, uint32_t call) {
  sqlite3_stmt *row = trace_lookup(model->trace,
                                   "SELECT compiler, source_hash, skeleton_hash, inputs_hash, version, path, "
                                   "name, options, log FROM compile_log WHERE call_id = ?",
                                   (int64_t)call_extra(model, &model->calls.items[call])->id);
  if (!call || !row) return (Compile){.version = "", .path = "", .name = "", .options = "", .log = ""};
  return (Compile){.is_known = true,
                   .is_nvrtc = !strcmp(lookup_text(row, 0), "nvrtc"),
                   .is_driver = !strcmp(lookup_text(row, 0), "driver-link"),
                   .missed_header = matches_any(lookup_text(row, 8), PLATFORM.missing_header_logs),
                   .source_hash = sqlite3_column_int64(row, 1),
                   .skeleton_hash = sqlite3_column_int64(row, 2),
                   .inputs_hash = sqlite3_column_int64(row, 3),
                   .version = lookup_text(row, 4),
                   .path = lookup_text(row, 5),
                   .name = lookup_text(row, 6),
                   .options = lookup_text(row, 7),
                   .log = lookup_text(row, 8)};
}

char *compile_source(const Model *model, uint32_t call) {
  sqlite3_stmt *row = trace_lookup(model->trace, "SELECT text FROM sources WHERE hash = ?",
                                   (int64_t)call_compile(model, call).source_hash);
  return format_text("%s", row ? lookup_text(row, 0) : "");
}
