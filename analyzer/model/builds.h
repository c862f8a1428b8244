// The run's builds. A build is all that one thread does to turn one source into code that it can launch:
// host time in a compiler that cannot be hooked, a compile, a link, a load and the driver's own JIT.
#pragma once

#include "analyzer/model/model.h"

// The first stage of a build that compiled anything.
typedef enum { COMPILER_NONE, COMPILER_DRIVER, COMPILER_LINKER, COMPILER_NVRTC, COMPILER_HOST } Compiler;

typedef enum {
  JIT_HEADER_PROBING,
  JIT_SAME_SOURCE,
  JIT_CONSTANT_DIFFERS,
  JIT_RECOMPILE,
  JIT_CACHE_OFF,
  JIT_NO_BINARY,
  JIT_COLD_START,
  JIT_CAUSES,  // for a build that is none of this rule's business
} JitCause;

// A call of a build, or the host time before one.
typedef struct {
  uint32_t call;
  bool is_gap;
  int64_t ns;
  bool is_compilers_own;  // a call that the compiler makes for its own ends
} Stage;

typedef struct {
  ARRAY(Stage) stages;
  uint32_t first, last;  // calls
  uint32_t compile;      // its first call with a row in compile_log
  uint32_t image;        // module_images.id
  Compiler compiler;
  Traits traits;
  uint64_t identity;  // equal where the input is
  uint64_t family;    // equal where one line builds inputs that differ only in numbers
  uint64_t kin;       // the same, whatever the line; 0 where unknown
  int64_t ns;
  bool loaded, failed, missed_header;
  bool lacks_binary;  // the program's own fatbin has no machine code for this GPU
  JitCause cause;
  uint32_t earlier;  // the `compile` of the previous build of its family
} Build;

typedef ARRAY(Build) Builds;

// In the order in which they began, and not yet classified.
Builds builds_collect(const Model *model);

void builds_free(Builds *builds);

// Whether a library compiled it as a part of the plan for one shape.
static inline bool build_is_plan(const Build *build) {
  return build->compiler > COMPILER_DRIVER && (build->traits.flags & TRAIT_PLANS) &&
         !(build->traits.flags & (TRAIT_COMPILING | TRAIT_HANDLE_LIFETIME));
}
