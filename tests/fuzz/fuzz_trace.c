// Damages a small trace as the input says, and then reads it as the commands do. Random bytes would never
// get past the header, so an input is a list of edits: to values, and to the bytes of the file.
#include <unistd.h>

#include "analyzer/job/job.h"
#include "analyzer/render/page_views.h"
#include "analyzer/render/table.h"
#include "analyzer/trace/database.h"
#include "analyzer/trace/query.h"
#include "analyzer/trace/reports/reports.h"
#include "analyzer/trace/reports/scope.h"
#include "analyzer/trace/trace.h"
#include "analyzer/util/file.h"
#include "analyzer/util/memory.h"
#include "analyzer/views/computed.h"
#include "version.h"

static const char rows[] =
    "INSERT INTO meta VALUES ('pid', 1), ('host', 'node'), ('graph_nodes', 1), ('own.mine', 1);"
    "INSERT INTO apis VALUES (1, 'a', 'a', 'launch'), (2, 'b', 'b', 'alloc-mapped'), (3, 'c', 'c', 'copy');"
    "INSERT INTO binaries VALUES (1, '/no/app', 'ab');"
    "INSERT INTO frames VALUES (1, 1, 16, NULL, NULL, NULL), (2, 1, 32, NULL, '__device_stub__Z1kv', NULL),"
    "  (3, 1, 48, 'a.cu', 'k()', 1), (4, NULL, NULL, '/site-packages/mine/a.py', 'f', 2);"
    "INSERT INTO stacks VALUES (1, '[1,2,3]', '[4]', 0);"
    "INSERT INTO kernel_functions (id, name) VALUES (1, 'k()');"
    "INSERT INTO launch_shapes (id, function_id) VALUES (1, 1);"
    "INSERT INTO stacks VALUES (2, '[2]', NULL, 0);"
    "INSERT INTO waits VALUES (1, 5, 100, 'thread', 1);"
    "INSERT INTO host_samples VALUES (1, 1, 3, 'running', 'gc', 1, NULL), (2, 9, 50, 'waiting', 'gil', 2, 1);"
    "INSERT INTO gpu_times VALUES (1, 5, 5);"
    "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 300)"
    "  INSERT INTO call_log SELECT i, i % 3 + 1, i % 2 + 1, i, 1, i % 2 + 1, 1, 0, i, 0, 1, 1, i, i, i FROM "
    "n;";

static const char *const value_edits[] = {
    "UPDATE frames SET function = ? WHERE id = 3",
    "UPDATE frames SET file = ? WHERE id >= 3",
    "UPDATE stacks SET native = ?",
    "UPDATE kernel_functions SET name = ?",
    "UPDATE binaries SET path = '/no/' || ?",
    "INSERT OR IGNORE INTO meta VALUES ('own.' || ?, 1)",
};

typedef struct {
  const uint8_t *bytes;
  size_t size;
} Input;

static size_t take(Input *input) {
  if (!input->size) return 0;
  input->size--;
  return *input->bytes++;
}

static void edit_values(sqlite3 *db, Input *input) {
  for (size_t count = take(input) % 4; count; count--) {
    sqlite3_stmt *edit = query_prepare(db, value_edits[take(input) % COUNT_OF(value_edits)]);
    size_t length = take(input);
    if (length > input->size) length = input->size;
    sqlite3_bind_text(edit, 1, (const char *)input->bytes, (int)length, SQLITE_STATIC);
    query_apply(edit);
    sqlite3_finalize(edit);
    *input = (Input){input->bytes + length, input->size - length};
  }
}

static void write_trace(Input *input, const char *path) {
  sqlite3 *db = database_open_empty();
  char *header =
      format_text("PRAGMA application_id = %d; PRAGMA user_version = %d", TRACE_APPLICATION_ID, TRACE_FORMAT);
  if (!query_run(db, header) || !query_run(db, rows)) abort();
  free(header);
  edit_values(db, input);
  sqlite3_int64 size = 0;
  unsigned char *image = sqlite3_serialize(db, "main", &size, 0);
  sqlite3_close(db);
  while (input->size) {
    // A page's structure is at its start and its rows at its end.
    size_t page = take(input);
    size_t offset = (page + 1) * 4096 + (size_t)(int8_t)take(input);
    image[offset % (size_t)size] = (unsigned char)take(input);
  }
  FILE *file = fopen(path, "wb");
  if (!file || fwrite(image, (size_t)size, 1, file) != 1 || fclose(file)) abort();
  sqlite3_free(image);
}

static void read_trace(Trace *trace, const Report *report, TableFormat format) {
  Frame frames[8];
  trace_stack(trace, 1, frames, COUNT_OF(frames));
  trace_site_frame(trace, trace_site(trace, 1));
  TablePrinter printer = {.out = fopen("/dev/null", "w"), .format = format, .for_people = true};
  Error error;
  const AnalysisOptions whole_run = {0};
  ComputedViews computed = computed_views(&whole_run);
  if (query_run(trace_db(trace), computed.sql)) computed.fill(trace, ~0U, computed.context, &error);
  scope_install(trace_db(trace));
  reports_add_functions(trace_db(trace), &printer.limit);
  sqlite3_stmt *statement = query_prepare(trace_db(trace), report->sql);
  if (statement) table_print(&printer, statement, &error);
  sqlite3_finalize(statement);
  fclose(printer.out);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  Input input = {bytes, size};
  size_t choice = take(&input);
  char *path = format_text("%s/cuwhy-fuzz-%d.db", temporary_directory(), (int)getpid());
  write_trace(&input, path);
  Error error;
  Trace *trace = trace_open(path, &(TraceOptions){0}, &error);
  const JobOptions options = {.totals = true};
  json_t *analysis = trace ? job_report(path, &options, &error) : NULL;
  if (analysis) add_page_views(path, analysis, &options);
  json_decref(analysis);
  unlink(path);
  free(path);
  if (trace && trace_prepare_views(trace, &error))
    read_trace(trace, &reports[choice % report_count], (TableFormat)(choice / report_count % 3));
  trace_close(trace);
  return 0;
}
