#include "store/text.h"

#include <setjmp.h>
#include <string.h>

// The form of libstdc++'s demangler that can be stopped: a short name can expand to gigabytes.
int demangle_in_pieces(const char *mangled, void (*append)(const char *, size_t, void *),
                       void *context) __asm__("__gcclibcxx_demangle_callback");

typedef struct {
  DemangledName *name;
  jmp_buf full;
} Demangling;

size_t text_kept_bytes(const char *text, size_t limit) {
  size_t kept = limit - CUT_MARK_BYTES;
  for (int i = 0; i < 3 && ((unsigned char)text[kept] & 0xc0) == 0x80; i++) kept--;
  return kept;
}

static void append_piece(const char *piece, size_t length, void *context) {
  Demangling *demangling = context;
  DemangledName *name = demangling->name;
  size_t room = sizeof name->bytes - name->length;
  memcpy(name->bytes + name->length, piece, length < room ? length : room);
  name->length += length;
  if (name->length > MAX_NAME_BYTES) longjmp(demangling->full, 1);
}

static int demangle(const char *mangled, DemangledName *name) {
  Demangling demangling = {.name = name};
  name->length = 0;
  if (setjmp(demangling.full) == 0) return demangle_in_pieces(mangled, append_piece, &demangling);
  size_t kept = text_kept_bytes(name->bytes, MAX_NAME_BYTES);
  memcpy(name->bytes + kept, CUT_MARK, CUT_MARK_BYTES);
  name->length = kept + CUT_MARK_BYTES;
  return 0;
}

Value text_demangle(Value mangled, DemangledName *name) {
  size_t length = (size_t)mangled.number;
  // Without the prefix, a kernel named "f" would become "float".
  if (length > 2 && length <= MAX_NAME_BYTES && memcmp(mangled.bytes, "_Z", 2) == 0) {
    char terminated[MAX_NAME_BYTES + 1];
    memcpy(terminated, mangled.bytes, length);
    terminated[length] = '\0';
    if (demangle(terminated, name) == 0) return value_bytes(VALUE_TEXT, name->bytes, name->length);
  }
  return value_bytes(VALUE_TEXT, mangled.bytes, length);
}
