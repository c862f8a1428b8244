// What a kernel's demangled name says about its parameters.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_PARAMETERS = 64 };

typedef enum {
  PARAMETER_OPAQUE,         // a struct, a scalar, or anything of an extern "C" kernel
  PARAMETER_NUMBER,         // a built-in scalar type
  PARAMETER_POINTER,        // to memory that the kernel may write
  PARAMETER_CONST_POINTER,  // also a view of one const type, such as Span<const float>
} ParameterKind;

typedef struct {
  uint8_t kind;           // a ParameterKind
  uint8_t element_bytes;  // of what a pointer points to; 0 where unknown
} Parameter;

typedef struct {
  Parameter parameters[MAX_PARAMETERS];
  size_t count;  // 0 where the name has no parameter list
  bool has_const_pointer, has_volatile_pointer;
} Signature;

Signature signature_parse(const char *demangled_name);
