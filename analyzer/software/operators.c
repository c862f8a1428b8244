#include "analyzer/software/operators.h"

#include <ctype.h>
#include <string.h>

#include "analyzer/software/cxx_name.h"
#include "analyzer/software/platform.h"
#include "analyzer/util/hash.h"
#include "analyzer/util/text.h"

// Cuts the name at the first place from which it matches.
static void cut_at(char *name, Patterns ends) {
  for (char *at = name + (*name != '\0'); *at; at++)
    if (matches_any(at, ends)) {
      *at = '\0';
      return;
    }
}

static OperatorName operator_in(const char *text, unsigned where) {
  OperatorName name = {""};
  for (const Software *known = KNOWN_SOFTWARE; text && known->name; known++) {
    for (const OperatorSign *sign = known->operators; sign && sign->before; sign++) {
      const char *found = sign->where != where ? NULL : where == IN_RANGE ? strstr(text, sign->before) : text;
      if (!found || !starts_with(found, sign->before)) continue;
      const char *begin = found + strlen(sign->before), *end = strstr(begin, sign->after);
      if (!end && where != IN_KERNEL) continue;
      snprintf(name.text, sizeof name.text, "%s%.*s", sign->shown_after,
               (int)(end ? (size_t)(end - begin) : strlen(begin)), begin);
      cut_at(name.text + strlen(sign->shown_after), known->overloads);
      return name;
    }
  }
  return name;
}

static OperatorName python_operator(const Frame *frame) {
  OperatorName name = {""};
  if (!frame->function || !isalpha((unsigned char)*frame->function) ||
      (frame->traits.flags & TRAIT_ALGORITHMS))
    return name;
  for (const Software *known = KNOWN_SOFTWARE; known->name; known++)
    if (known->python_operators && matches_any(within_packages(frame->file), known->packages))
      snprintf(name.text, sizeof name.text, "%s%s", known->python_operators, frame->function);
  return name;
}

OperatorName operator_of_frames(const Frame *frames, size_t count) {
  OperatorName name = {""};
  for (const Frame *frame = frames + count; !*name.text && frame-- > frames;)
    if (frame->origin == ORIGIN_LIBRARY && (frame->traits.flags & TRAIT_FRAMEWORK))
      name = frame->python ? python_operator(frame) : operator_in(frame->function, IN_FUNCTION);
  return name;
}

OperatorName operator_of_kernel(const char *name) { return operator_in(name, IN_KERNEL); }
OperatorName operator_of_range(const char *name) { return operator_in(name, IN_RANGE); }

// A kernel that only runs a functor or another kernel says less than what it is given.
static CxxName most_telling(const char *name) {
  CxxName outer = cxx_name(name);
  if (!matches_any(cxx_unscoped(&outer), PLATFORM.generic_kernels)) return outer;
  for (const char *at = strchr(name, '<'); at; at = strpbrk(at + 1, "<,")) {
    CxxName inner = cxx_argument(at + 1);
    const char *plain = cxx_unscoped(&inner);
    if (isalpha((unsigned char)*plain) && !matches_any(plain, PLATFORM.generic_kernels) &&
        !matches_any(plain, PLATFORM.plain_types))
      return inner;
  }
  return outer;
}

OperatorName readable_kernel(const char *name) {
  CxxName parsed = most_telling(name);
  OperatorName readable;
  snprintf(readable.text, sizeof readable.text, "%.*s", (int)sizeof readable.text - 1,
           *parsed.scoped ? cxx_unscoped(&parsed) : name);
  cut_at(readable.text, PLATFORM.kernel_decorations);
  return readable;
}

bool operator_converts_layout(const char *name) {
  for (const Software *known = KNOWN_SOFTWARE; known->name; known++)
    if (matches_any(name, known->layout_operators)) return true;
  return false;
}

// _log_softmax and LogSoftmax are one.
static uint64_t key_of(const char *name, const char *end) {
  uint64_t key = 0;
  for (; name < end; name++)
    if (isalnum((unsigned char)*name)) key = hash_mix(key, (uint64_t)tolower((unsigned char)*name));
  return key;
}

uint64_t key_of_backward_operator(const char *name) {
  for (const Software *known = KNOWN_SOFTWARE; name && known->name; known++) {
    const char *mark = known->backward_mark ? strstr(name, known->backward_mark) : NULL;
    if (mark) return key_of(name, mark);
  }
  return 0;
}

uint64_t key_of_forward_frame(const Frame *frame) {
  OperatorName name = operator_in(frame->origin == ORIGIN_LIBRARY ? frame->function : NULL, IN_FUNCTION);
  const char *plain = strrchr(name.text, ':');
  return plain ? key_of(plain, plain + strlen(plain)) : 0;
}

const Frame *caller_of_own_gradient(const Frame *frames, size_t count) {
  for (size_t i = 1; i < count; i++) {
    if (!frames[i - 1].python) continue;
    if (frames[i - 1].traits.flags & (TRAIT_BACKWARD | TRAIT_MODULE)) break;
    if (frames[i].traits.flags & TRAIT_OWN_GRADIENT) return &frames[i];
  }
  return NULL;
}
