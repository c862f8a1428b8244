#include "preload/hooks/compile.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "preload/base/options.h"
#include "preload/base/window.h"
#include "preload/loader/symbols.h"
#include "preload/objects/handle_map.h"
#include "preload/recorder/recorder.h"
#include "preload/recorder/steering.h"

enum { MAX_LOG_BYTES = 2048 };

Unit *unit_of(const void *handle) {
  static HandleMap units;
  return handle ? HANDLE_VALUE(&units, handle, Unit) : NULL;
}

void unit_clear(Unit *unit) {
  if (!unit) return;
  free(unit->name);
  free(unit->source);
  free(unit->options);
  *unit = (Unit){0};
}

void unit_set_options(Unit *unit, int count, const char *const *list) {
  free(unit->options);
  unit->options = NULL;
  size_t length = 0;
  FILE *out = open_memstream(&unit->options, &length);
  if (!out) return;
  for (int i = 0; list && i < count; i++)
    if (list[i]) fprintf(out, i ? " %s" : "%s", list[i]);
  fclose(out);
}

bool compile_enter(Call *call, Api api) {
  if (!call_enter(call, api)) return false;
  Store *store = recorder_store();
  if (store) window_tick(call->thread->ring, store);
  call->record.flags = window_open() ? 0 : CALL_OUTSIDE_WINDOW;
  return true;
}

Compiler compiler_describe(const char *name, const void *function, const char *version_symbol) {
  Compiler compiler = {.name = name, .function = function};
  int (*get_version)(int *, int *) = lookup_beside(function, version_symbol);
  int major = 0;
  int minor = 0;
  if (get_version && get_version(&major, &minor) == 0)
    snprintf(compiler.version, sizeof compiler.version, "%d.%d", major, minor);
  return compiler;
}

char *compile_read_log(void *handle, const void *function, const char *size_symbol, const char *text_symbol) {
  int (*get_size)(void *, size_t *) = lookup_beside(function, size_symbol);
  int (*get_text)(void *, char *) = lookup_beside(function, text_symbol);
  size_t size = 0;
  if (!handle || !get_size || !get_text || get_size(handle, &size) != 0 || !size) return NULL;
  char *log = calloc(1, size + 1);
  if (!log) return NULL;
  get_text(handle, log);
  if (size > MAX_LOG_BYTES) memcpy(log + MAX_LOG_BYTES - sizeof CUT_MARK, CUT_MARK, sizeof CUT_MARK);
  return log;
}

static void write_rows(const Call *call, const Compiler *compiler, const Unit *unit, char *log) {
  Ring *ring = call->thread->ring;
  Dl_info library;
  char *path = dladdr(compiler->function, &library) ? realpath(library.dli_fname, NULL) : NULL;
  // A log quotes the source after its first line.
  if (log && options.no_sources) log[strcspn(log, "\n")] = '\0';
  if (unit->source)
    RING_ROW(ring, TABLE_SOURCES, value_int((int64_t)unit->source_hash),
             value_int((int64_t)strlen(unit->source)), value_text(options.no_sources ? NULL : unit->source));
  RING_ROW(ring, TABLE_COMPILE_LOG, value_int((int64_t)call->record.id), value_text(compiler->name),
           value_text(unit->name), value_id(unit->source_hash), value_id(unit->skeleton_hash),
           value_id(unit->inputs_hash), value_int(unit->input_count), value_text(unit->options),
           value_text(log), value_text(compiler->version[0] ? compiler->version : NULL), value_text(path));
  free(path);
  thread_own_time(call->thread, call->record.end_ns, "describe");
}

void compile_record(const Call *call, const Compiler *compiler, const Unit *unit, char *log) {
  if (!call_is_in_pause(call)) write_rows(call, compiler, unit, log);
  free(log);
}
