// Where each CPython version keeps what a stack needs, as byte offsets in a 64-bit build.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "preload/stack/python_lines.h"

// Offsets from the end of an object's header, which are the same in every version.
enum {
  OBJECT_TYPE = -8,
  BYTES_LENGTH = 0,
  BYTES_DATA = 16,
  STRING_LENGTH = 0,
  STRING_STATE = 16,
  TYPE_NAME = 8,
  TYPE_DEALLOCATOR = 32,
};

// Bits of a string's state, after kind_shift.
enum { STATE_WIDTH = 7, STATE_COMPACT = 1 << 3, STATE_ASCII = 1 << 4 };

enum { FIRST_ENTRY_FRAME_OWNER = 3, REFERENCE_TAG_BITS = 7 };

// An offset that a version lacks is 0, except where noted.
typedef struct {
  int minor_version;
  bool free_threaded;
  uint8_t header_bytes;
  struct {
    uint8_t frame;
    bool indirect;  // `frame` leads to a struct that holds the frame at `inner_frame`
    uint8_t inner_frame;
  } thread;
  struct {
    uint8_t previous, code, instruction, owner;
    uint8_t index_bytes;  // where the instruction is an index and no pointer, the size of its unit
    uint8_t copy_index;   // which copy of the bytecode this thread runs
  } frame;
  struct {
    uint8_t first_line, file, name, lines, bytecode, copies;
    LineFormat line_format;
  } code;
  struct {
    uint8_t ascii_data, other_data, kind_shift;
  } string;
} PythonLayout;

// Takes the text of sys.version. Returns NULL for a version that is not known.
const PythonLayout *python_layout_for(const char *version);
