#include "analyzer/trace/symbols.h"

#include <pthread.h>
#include <string.h>
#include <sys/stat.h>

#include "analyzer/software/origin.h"
#include "analyzer/trace/debug_info.h"
#include "analyzer/trace/elf_file.h"
#include "analyzer/trace/ranges.h"
#include "analyzer/util/strings.h"

// From libstdc++.
char *demangle_itanium(const char *name, char *buffer, size_t *length, int *status) __asm__("__cxa_demangle");

typedef struct {
  Ranges functions;  // each with its name, which is in a mapped file
  Elf *elf;
  Elf *separate;
  DebugInfo *debug;
  Map answers;  // by address: a position in `symbols` times 256, plus a count
  ARRAY(Symbol) symbols;
} Binary;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Strings names;
static Map binary_positions;  // by the address of an interned identity; from 1
static ARRAY(Binary *) binaries;

static bool add_functions(Binary *binary, Elf *elf, Elf64_Word table_type) {
  GElf_Shdr header;
  Elf_Data *table = elf ? elf_getdata(elf_section_of_type(elf, table_type, &header), NULL) : NULL;
  GElf_Sym symbol;
  for (int i = 0; table && gelf_getsym(table, i, &symbol); i++) {
    if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF) continue;
    const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
    if (name && *name)
      ranges_add(&binary->functions,
                 (Range){symbol.st_value, symbol.st_value + symbol.st_size, .name = name});
  }
  return table != NULL;
}

// nvcc links the runtime last, about 480 KiB of it, and its entry points are in the later half of that. A
// stack's frames inside those are then known to be the runtime's too.
static void mark_stripped_runtime(Binary *binary) {
  enum { ENTRY_POINT_BYTES = 352 << 10, MAX_CONSTANT_BYTES = 32 << 20 };
  static const char telltale[] = "cudaErrorInsufficientDriver";
  GElf_Shdr header;
  Elf_Data *constants = elf_getdata(elf_section_named(binary->elf, ".rodata", &header), NULL);
  if (!constants || !constants->d_buf || constants->d_size > MAX_CONSTANT_BYTES ||
      !memmem(constants->d_buf, constants->d_size, telltale, strlen(telltale)))
    return;
  if (!elf_section_named(binary->elf, ".nvFatBinSegment", &header)) return;
  if (!elf_section_named(binary->elf, ".text", &header) || header.sh_size < ENTRY_POINT_BYTES) return;
  uint64_t end = header.sh_addr + header.sh_size;
  ranges_add(&binary->functions, (Range){end - ENTRY_POINT_BYTES, end, .name = STRIPPED_RUNTIME_NAME});
}

static Binary *load_binary(const char *path, const char *build_id) {
  Binary *binary = allocate(1, sizeof *binary);
  binary->elf = elf_open_build(path, build_id);
  binary->debug = debug_info_open(binary->elf);
  if (!binary->debug) {
    binary->separate = elf_open_debug_file(binary->elf, path, build_id);
    binary->debug = debug_info_open(binary->separate);
  }
  if (!add_functions(binary, binary->elf, SHT_SYMTAB) &&
      !add_functions(binary, binary->separate, SHT_SYMTAB)) {
    add_functions(binary, binary->elf, SHT_DYNSYM);
    mark_stripped_runtime(binary);
  }
  ranges_sort(&binary->functions);
  return binary;
}

static Binary *find_binary(const BinaryIdentity *identity) {
  const char *build_id = identity->build_id && *identity->build_id ? identity->build_id : NULL;
  struct stat status;
  if (!build_id && identity->used_until > 0 &&
      (stat(identity->path, &status) || (double)status.st_mtime > identity->used_until))
    return NULL;
  char *key = format_text("%s %s", build_id ? build_id : "", identity->path);
  int64_t *position = map_slot(&binary_positions, (uintptr_t)strings_add(&names, key));
  free(key);
  if (!*position) {
    ARRAY_PUSH(binaries, load_binary(identity->path, build_id));
    *position = (int64_t)binaries.count;
  }
  return binaries.items[*position - 1];
}

static const char *readable_name(const char *name) {
  if (!name) return NULL;
  int status = 0;
  char *demangled = strncmp(name, "_Z", 2) ? NULL : demangle_itanium(name, NULL, NULL, &status);
  char *text = demangled ? demangled : format_text("%s", name);
  // The compiler's copies of a function, such as f.cold, are all that function.
  char *suffix = demangled ? strstr(text, " [clone .") : strchr(text, '.');
  if (suffix && suffix != text && (demangled || !strchr(text, '<'))) *suffix = '\0';
  const char *kept = strings_add(&names, text);
  free(text);
  return kept;
}

static int64_t look_up(Binary *binary, uint64_t address) {
  Symbol found[MAX_INLINE_DEPTH] = {0};
  size_t count = binary->debug ? debug_info_at(binary->debug, address, &names, found) : 0;
  const Range *function = ranges_find(&binary->functions, address);
  if (function && !count) count = 1;
  if (function && !found[count - 1].function) found[count - 1].function = function->name;
  int64_t answer = (int64_t)(binary->symbols.count * 256 + count);
  for (size_t i = 0; i < count; i++) {
    found[i].function = readable_name(found[i].function);
    ARRAY_PUSH(binary->symbols, found[i]);
  }
  return *map_slot(&binary->answers, address) = answer;
}

size_t symbols_at(const BinaryIdentity *identity, uint64_t address, Symbol symbols[MAX_INLINE_DEPTH]) {
  size_t count = 0;
  pthread_mutex_lock(&lock);
  Binary *binary = find_binary(identity);
  if (binary) {
    const int64_t *known = map_find(&binary->answers, address);
    int64_t answer = known ? *known : look_up(binary, address);
    for (; count < (size_t)answer % 256; count++)
      symbols[count] = binary->symbols.items[(size_t)answer / 256 + count];
  }
  pthread_mutex_unlock(&lock);
  return count;
}
