#include "analyzer/software/signature.h"

#include <string.h>

#include "analyzer/software/cxx_name.h"
#include "analyzer/util/memory.h"

static const struct {
  const char *name;
  uint8_t bytes;
} TYPES[] = {
    {"float", 4},         {"double", 8},
    {"int", 4},           {"unsigned int", 4},
    {"char", 1},          {"signed char", 1},
    {"unsigned char", 1}, {"bool", 1},
    {"short", 2},         {"unsigned short", 2},
    {"long", 8},          {"unsigned long", 8},
    {"long long", 8},     {"unsigned long long", 8},
    {"__half", 2},        {"__nv_bfloat16", 2},
    {"float2", 8},        {"float4", 16},
    {"double2", 16},      {"int4", 16},
};

static int nesting_change(char c) {
  return (c == '(' || c == '<' || c == '[' || c == '{') - (c == ')' || c == '>' || c == ']' || c == '}');
}

static bool strip_suffix(Piece *text, const char *suffix) {
  size_t length = strlen(suffix);
  if ((size_t)(text->end - text->begin) < length || memcmp(text->end - length, suffix, length) != 0)
    return false;
  text->end -= length;
  return true;
}

// Returns whether const was among them.
static bool strip_qualifiers(Piece *type) {
  bool is_const = false;
  for (;;) {
    if (strip_suffix(type, " const"))
      is_const = true;
    else if (!strip_suffix(type, " volatile") && !strip_suffix(type, " restrict"))
      return is_const;
  }
}

static uint8_t size_of(Piece type) {
  size_t length = type.end - type.begin;
  for (size_t i = 0; i < COUNT_OF(TYPES); i++)
    if (strlen(TYPES[i].name) == length && memcmp(TYPES[i].name, type.begin, length) == 0)
      return TYPES[i].bytes;
  return 0;
}

// With a second template argument, the const type may be just one of several that the struct points to.
static bool is_const_view(Piece type) {
  if (memchr(type.begin, ',', type.end - type.begin) || !strip_suffix(&type, ">")) return false;
  while (strip_suffix(&type, " ") || strip_suffix(&type, ">") || strip_suffix(&type, "*")) continue;
  return strip_qualifiers(&type);
}

static Parameter parse_parameter(Piece type) {
  while (type.begin < type.end && *type.begin == ' ') type.begin++;
  strip_qualifiers(&type);
  if (strip_suffix(&type, "*") || strip_suffix(&type, "&")) {
    bool is_const = strip_qualifiers(&type);
    return (Parameter){is_const ? PARAMETER_CONST_POINTER : PARAMETER_POINTER, size_of(type)};
  }
  if (size_of(type)) return (Parameter){.kind = PARAMETER_NUMBER};
  return (Parameter){.kind = is_const_view(type) ? PARAMETER_CONST_POINTER : PARAMETER_OPAQUE};
}

Signature signature_parse(const char *demangled_name) {
  Signature signature = {0};
  Piece list = cxx_parameters(demangled_name);
  if (list.begin == list.end) return signature;
  signature.has_volatile_pointer = strstr(list.begin, " volatile*") != NULL;
  const char *begin = list.begin;
  int depth = 0;
  for (const char *at = begin; at <= list.end && signature.count < MAX_PARAMETERS; at++) {
    if (at == list.end || (*at == ',' && depth == 0)) {
      Parameter parameter = parse_parameter((Piece){begin, at});
      signature.parameters[signature.count++] = parameter;
      signature.has_const_pointer |= parameter.kind == PARAMETER_CONST_POINTER;
      begin = at + 1;
    } else {
      depth += nesting_change(*at);
    }
  }
  // Comparisons inside template arguments unbalance the brackets, and then positions cannot be trusted.
  return depth == 0 ? signature : (Signature){0};
}
