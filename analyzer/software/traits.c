#include "analyzer/software/traits.h"

#include <string.h>

#include "analyzer/software/platform.h"
#include "analyzer/util/text.h"

bool software_has_function(const Software *software, const Frame *frame, const CxxName *name) {
  return matches_any(name->scoped, software->scopes) ||
         (!frame->file && matches_any(name->scoped, software->exports));
}

static bool has_sign(const Frame *frame, const char *pattern) {
  const char *text = strpbrk(pattern, "/<") ? frame->file : frame->function;
  return matches_pattern(text, pattern);
}

static unsigned signed_traits(const Sign *sign, const Frame *frame) {
  unsigned traits = 0;
  for (; sign && sign->pattern; sign++)
    if (has_sign(frame, sign->pattern)) traits |= sign->traits;
  return traits;
}

static void add_traits(Traits *sum, Traits part) {
  if (part.library) sum->library = part.library;
  if (part.toolkit > sum->toolkit) sum->toolkit = part.toolkit;
  sum->flags |= part.flags;
}

Traits frame_traits(const Frame *frame) {
  const char *binary = frame->binary ? path_name(frame->binary) : NULL;
  const char *package = within_packages(frame->python ? frame->file : frame->binary);
  CxxName name = cxx_name(frame->python ? NULL : frame->function);
  Traits traits = {0};
  if (matches_any(binary, PLATFORM.c_libraries)) traits.flags |= TRAIT_C_LIBRARY;
  if (matches_any(binary, PLATFORM.driver_binaries)) traits.flags |= TRAIT_DRIVER;
  for (const Software *known = KNOWN_SOFTWARE; known->name; known++) {
    if (matches_any(package, known->packages) || matches_any(binary, known->binaries) ||
        (!package && matches_any(frame->file, known->files)) || software_has_function(known, frame, &name))
      add_traits(&traits, (Traits){known->handle ? known : NULL, known->toolkit,
                                   known->traits | signed_traits(known->signs, frame)});
  }
  return traits;
}

Traits frames_traits(const Frame *frames, size_t count) {
  Traits traits = {0};
  enum { MOST_OPTIMIZER_FRAMES = 3 };
  const Frame *maker = NULL;
  size_t other_frames = 0;  // of Python code that is not a framework's

  for (const Frame *frame = frames; frame < frames + count; frame++) {
    if (frame->python) traits.flags |= TRAIT_PYTHON;
    if (!maker && (frame->origin == ORIGIN_USER || frame->origin == ORIGIN_LIBRARY)) maker = frame;
    other_frames +=
        frame->python && frame->origin != ORIGIN_SYSTEM && !(frame->traits.flags & TRAIT_FRAMEWORK);
    if (frame->origin == ORIGIN_USER) continue;
    if (frame->origin == ORIGIN_LIBRARY) traits.flags |= TRAIT_THROUGH_LIBRARY;
    if (frame->origin == ORIGIN_CUDA && !(frame->traits.flags & TRAIT_DRIVER)) traits.flags |= TRAIT_RUNTIME;
    Traits own = frame->traits;
    if (frame != maker) own.flags &= ~TRAIT_CLOSED;
    // An optimizer may be another package's, but what lies deeper under it is the closure that it runs.
    if (other_frames > MOST_OPTIMIZER_FRAMES) own.flags &= ~TRAIT_OPTIMIZER;
    add_traits(&traits, own);
  }
  return traits;
}

const Remedy *frames_remedy(const Frame *frames, size_t count, Situation situation) {
  for (const Software *known = KNOWN_SOFTWARE; known->name; known++)
    for (const Remedy *remedy = known->remedies; remedy && remedy->pattern; remedy++)
      for (size_t i = 0; remedy->situation == situation && i < count; i++)
        if (frames[i].origin == ORIGIN_LIBRARY && has_sign(&frames[i], remedy->pattern)) return remedy;
  return NULL;
}

const Software *toolkit_software(Toolkit toolkit) {
  for (const Software *known = KNOWN_SOFTWARE; toolkit && known->name; known++)
    if (known->toolkit == toolkit) return known;
  return NULL;
}

KernelSign kernel_sign(const char *name) {
  KernelSign found = {0};
  unsigned speeds = 0;
  for (const Software *known = KNOWN_SOFTWARE; known->name; known++) {
    for (const KernelSign *sign = known->kernels; !found.pattern && sign && sign->pattern; sign++)
      if (matches_pattern(name, sign->pattern)) found = *sign;
    for (const Sign *sign = known->kernel_speeds; sign && sign->pattern; sign++)
      if (matches_pattern(name, sign->pattern)) speeds |= sign->traits;
  }
  found.flags |= speeds;
  return found;
}

const char *collective_operation(const char *kernel) {
  for (const Software *known = KNOWN_SOFTWARE; known->name; known++) {
    if (matches_any(kernel, known->pairwise_kernels)) return NULL;
    for (Patterns name = known->collectives; name && *name; name++)
      if (strstr(kernel, *name)) return *name;
  }
  static const char unnamed[] = "a collective";
  return unnamed;
}

bool is_internal_nvtx_domain(const char *domain) {
  for (const Software *known = KNOWN_SOFTWARE; known->name; known++)
    if (known->nvtx_domain && !strcmp(known->nvtx_domain, domain)) return true;
  return false;
}

const char *advice_for(Advice advice, Toolkit toolkit) {
  if ((toolkit == TOOLKIT_INDUCTOR || toolkit == TOOLKIT_TRITON) && !advice[toolkit])
    toolkit = TOOLKIT_PYTORCH;
  return advice[toolkit] ? advice[toolkit] : advice[TOOLKIT_CUDA];
}
