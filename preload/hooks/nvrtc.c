// Hooks on NVRTC.
#include <string.h>

#include "preload/base/hash.h"
#include "preload/hooks/compile.h"
#include "preload/hooks/hook.h"

LIBRARY_HOOK(nvrtcCreateProgram, (void **, program), (const char *, source), (const char *, name),
             (int, header_count), (const char *const *, headers), (const char *const *, header_names)) {
  int result = real(program, source, name, header_count, headers, header_names);
  Unit *unit = result == 0 && source ? unit_of(*program) : NULL;
  if (!unit) return result;
  unit_clear(unit);
  unit->name = strdup(name && *name ? name : "default_program");
  unit->source = strdup(source);
  unit->source_hash = hash_text(source, 0);
  unit->skeleton_hash = hash_skeleton(source, strlen(source));
  unit->input_count = (uint32_t)header_count;
  // A sum, since the order of headers does not change the program.
  for (int i = 0; i < header_count; i++)
    unit->inputs_hash += hash_text(headers[i], hash_text(header_names[i], 0));
  return result;
}

LIBRARY_HOOK(nvrtcAddNameExpression, (void *, program), (const char *, expression)) {
  int result = real(program, expression);
  Unit *unit = result == 0 ? unit_of(program) : NULL;
  if (unit) unit->inputs_hash += hash_text(expression, 0);
  return result;
}

LIBRARY_HOOK(nvrtcCompileProgram, (void *, program), (int, option_count),
             (const char *const *, option_list)) {
  Call storage;
  Call *call = &storage;
  if (!compile_enter(call, API_nvrtcCompileProgram)) return real(program, option_count, option_list);
  int result = FORWARD(program, option_count, option_list);
  Unit *unit = unit_of(program);
  if (unit) {
    unit_set_options(unit, option_count, option_list);
    Compiler compiler = compiler_describe("nvrtc", (void *)real, "nvrtcVersion");
    char *log = result
                    ? compile_read_log(program, (void *)real, "nvrtcGetProgramLogSize", "nvrtcGetProgramLog")
                    : NULL;
    compile_record(call, &compiler, unit, log);
  }
  call_leave(call);
  return result;
}

LIBRARY_HOOK(nvrtcDestroyProgram, (void **, program)) {
  if (program) unit_clear(unit_of(*program));
  return real(program);
}
