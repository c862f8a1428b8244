#include "preload/stack/python.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "preload/loader/binaries.h"
#include "preload/stack/id_map.h"
#include "preload/stack/python_layout.h"
#include "preload/stack/python_string.h"
#include "preload/stack/stack.h"

#define FIELD(type, object, offset) (*(type const *)((const char *)(object) + (offset)))

enum { LIFETIME_COUNTERS = 2048, POSITION_FRAMES = 3 };

typedef void Deallocator(void *object);

static struct {
  const char *(*version)(void);
  void *(*own_thread_state)(void);
  void *(*running_thread_state)(void);
  int (*is_finalizing)(void);
  int (*is_initialized)(void);
  char *code_type;
  const void *string_type, *list_type, *runtime;
  Deallocator *free_code;
  AddressRange range;
  uint64_t searched_loads;
  bool announced;
} python;

// Set last, and only for an interpreter that can be read.
static const PythonLayout *_Atomic known_layout;

// A new code object often gets the address of a freed one. These count the frees, by address.
static _Atomic uint32_t lifetimes[LIFETIME_COUNTERS];

static _Atomic uint32_t *lifetime_of(const void *code) {
  return &lifetimes[(uintptr_t)code / 16 % LIFETIME_COUNTERS];
}

static void count_and_free_code(void *code) {
  atomic_fetch_add_explicit(lifetime_of(code), 1, memory_order_relaxed);
  python.free_code(code);
}

static Deallocator **code_deallocator(const PythonLayout *layout) {
  return (Deallocator **)(python.code_type + layout->header_bytes + TYPE_DEALLOCATOR);
}

static void *find_either(const char *name, const char *older_name) {
  void *symbol = binaries_find_symbol(name);
  return symbol ? symbol : binaries_find_symbol(older_name);
}

// A build with extra debugging fields has the version of an ordinary one, but not its layout.
static bool has_layout(const PythonLayout *layout) {
  uintptr_t name = FIELD(uintptr_t, python.code_type, layout->header_bytes + TYPE_NAME);
  return address_in(python.range, name) && strcmp((const char *)name, "code") == 0;
}

static void adopt_interpreter(void) {
  Binary binary;
  if (binary_at((uintptr_t)python.version, &binary)) python.range = binary_range(&binary);
  python.own_thread_state = binaries_find_symbol("PyGILState_GetThisThreadState");
  python.running_thread_state = find_either("PyThreadState_GetUnchecked", "_PyThreadState_UncheckedGet");
  python.is_finalizing = find_either("Py_IsFinalizing", "_Py_IsFinalizing");
  python.code_type = binaries_find_symbol("PyCode_Type");
  python.is_initialized = binaries_find_symbol("Py_IsInitialized");
  python.string_type = binaries_find_symbol("PyUnicode_Type");
  python.list_type = binaries_find_symbol("PyList_Type");
  python.runtime = binaries_find_symbol("_PyRuntime");
  const PythonLayout *layout = python_layout_for(python.version());
  if (!layout || !python.own_thread_state || !python.running_thread_state || !python.is_finalizing) return;
  if (!python.code_type || !has_layout(layout)) return;
  python.free_code = *code_deallocator(layout);
  __atomic_store_n(code_deallocator(layout), count_and_free_code, __ATOMIC_RELEASE);
  known_layout = layout;
}

static void announce(Ring *ring) {
  const char *text = python.version();
  char version[32];
  snprintf(version, sizeof version, "%.*s%s", (int)strcspn(text, " "), text,
           strstr(text, "free-threading") ? "t" : "");
  record_meta(ring, "python_version", value_text(version));
  python.announced = true;
  if (known_layout) return;
  char detail[128];
  snprintf(detail, sizeof detail, "cuwhy cannot read the stacks of this Python (%s)", version);
  record_loss(ring, "python-stacks", 1, detail);
}

void python_find(Ring *ring) {
  if (!python.version) {
    uint64_t loads = binaries_counts().loads;
    if (loads == python.searched_loads) return;
    python.searched_loads = loads;
    python.version = binaries_find_symbol("Py_GetVersion");
    if (!python.version) return;
    adopt_interpreter();
  }
  if (!python.announced) announce(ring);
}

void python_forget_if_unloaded(void) {
  if (!python.version) return;
  const PythonLayout *layout = known_layout;
  if (binaries_find_symbol("Py_GetVersion") == (void *)python.version &&
      (!layout || *code_deallocator(layout) == count_and_free_code)) {
    return;
  }
  known_layout = NULL;
  memset(&python, 0, sizeof python);
}

void python_after_fork_in_child(void) { python.announced = false; }

// An interpreter that shuts down frees the state of threads that still run, though not their frames. That
// can begin at any moment, so what was read counts only if it had not begun afterwards.
static const void *innermost_frame(const PythonLayout *layout) {
  if (!layout) return NULL;
  const void *thread = python.own_thread_state();
  if (!thread || python.is_finalizing()) return NULL;
  const void *frame = FIELD(void *, thread, layout->thread.frame);
  if (!frame || python.is_finalizing()) return NULL;
  return layout->thread.indirect ? FIELD(void *, frame, layout->thread.inner_frame) : frame;
}

static const void *caller_of(const PythonLayout *layout, const void *frame) {
  return FIELD(void *, frame, layout->frame.previous);
}

static const char *code_of(const PythonLayout *layout, const void *frame) {
  return (const char *)(FIELD(uintptr_t, frame, layout->frame.code) & ~(uintptr_t)REFERENCE_TAG_BITS);
}

// Such a frame only marks where C code called into the interpreter, and some of its fields are not set.
static bool is_entry_frame(const PythonLayout *layout, const void *frame) {
  return layout->frame.owner && FIELD(uint8_t, frame, layout->frame.owner) >= FIRST_ENTRY_FRAME_OWNER;
}

static int64_t instruction_of(const PythonLayout *layout, const void *frame) {
  if (layout->frame.index_bytes) return FIELD(int32_t, frame, layout->frame.instruction);
  return FIELD(int64_t, frame, layout->frame.instruction);
}

static uint64_t hash_frames(const PythonLayout *layout, int limit) {
  uint64_t hash = 0;
  for (const void *frame = innermost_frame(layout); frame && limit; frame = caller_of(layout, frame)) {
    if (is_entry_frame(layout, frame)) continue;
    const char *code = code_of(layout, frame);
    uint64_t lifetime = atomic_load_explicit(lifetime_of(code), memory_order_relaxed);
    hash = hash_mix(hash + (uintptr_t)code, hash_mix(lifetime << 32, instruction_of(layout, frame)));
    limit--;
  }
  return hash;
}

uint64_t python_stack_hash(void) { return hash_frames(known_layout, MAX_PYTHON_FRAMES + 1); }

uint64_t stack_python_position(void) { return hash_frames(known_layout, POSITION_FRAMES); }

static int64_t bytecode_offset(const PythonLayout *layout, const void *frame, const char *code) {
  int64_t instruction = instruction_of(layout, frame);
  if (layout->frame.index_bytes) return instruction * layout->frame.index_bytes;
  if (!layout->code.copies) return instruction - (int64_t)(code + layout->code.bytecode);
  const struct {
    int64_t count;
    int64_t starts[];
  } *copies = FIELD(void *, code, layout->code.copies);
  int32_t index = FIELD(int32_t, frame, layout->frame.copy_index);
  return index >= 0 && index < copies->count ? instruction - copies->starts[index] : 0;
}

// Returns 0 for a frame that has no source, such as the interpreter's own around __init__.
static uint32_t frame_id(Ring *ring, const PythonLayout *layout, const void *frame) {
  static char file[MAX_PYTHON_STRING_BYTES];
  static char name[MAX_PYTHON_STRING_BYTES];
  const char *code = code_of(layout, frame);
  if (!code || FIELD(void *, code, layout->header_bytes + OBJECT_TYPE) != python.code_type) return 0;
  int first_line = FIELD(int32_t, code, layout->code.first_line);
  if (first_line == 0) return 0;
  const uint8_t *table = FIELD(uint8_t *, code, layout->code.lines) + layout->header_bytes;
  int line = python_line(layout->code.line_format, table + BYTES_DATA, FIELD(size_t, table, BYTES_LENGTH),
                         first_line, bytecode_offset(layout, frame, code));
  return rows_python_frame(&hook_rows, ring,
                           python_string(layout, FIELD(void *, code, layout->code.file), file),
                           python_string(layout, FIELD(void *, code, layout->code.name), name), line);
}

FrameList python_frames(Ring *ring) {
  static uint32_t ids[MAX_PYTHON_FRAMES];
  const PythonLayout *layout = known_layout;
  FrameList list = {.ids = ids};
  int depth = 0;
  for (const void *frame = innermost_frame(layout); frame; frame = caller_of(layout, frame)) {
    if (is_entry_frame(layout, frame)) continue;
    list.cut = depth++ == MAX_PYTHON_FRAMES;
    if (list.cut) break;
    ids[list.count] = frame_id(ring, layout, frame);
    list.count += ids[list.count] != 0;
    // Writing a row can take a while, during which the interpreter may begin to shut down.
    if (python.is_finalizing()) break;
  }
  return list;
}

bool stack_is_interpreter_code(const void *address) {
  return known_layout && address_in(python.range, (uintptr_t)address);
}

bool stack_thread_holds_gil(void) {
  const PythonLayout *layout = known_layout;
  if (!layout || layout->free_threaded) return false;
  const void *thread = python.own_thread_state();
  return thread && thread == python.running_thread_state();
}

bool python_is_running(void) { return python.is_initialized && python.is_initialized(); }

uintptr_t python_own_state(void) { return known_layout ? (uintptr_t)python.own_thread_state() : 0; }

bool python_describe(Interpreter *interpreter) {
  interpreter->layout = known_layout;
  interpreter->code_type = (uintptr_t)python.code_type;
  interpreter->string_type = (uintptr_t)python.string_type;
  interpreter->list_type = (uintptr_t)python.list_type;
  interpreter->runtime = (uintptr_t)python.runtime;
  return interpreter->layout != NULL;
}

uint32_t python_code_lifetime(uintptr_t code) {
  return atomic_load_explicit(lifetime_of((const void *)code), memory_order_relaxed);
}
