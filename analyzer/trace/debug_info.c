#include "analyzer/trace/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <string.h>
#include <sys/stat.h>

#include "analyzer/trace/elf_file.h"
#include "analyzer/trace/ranges.h"
#include "analyzer/util/file.h"
#include "analyzer/util/text.h"

enum { MAX_NESTING = 256, MAX_REFERENCES = 4 };

// libdw's own search needs .debug_aranges, which clang leaves out, and reads a whole unit for each address.
typedef struct {
  Ranges ranges;
  ARRAY(Dwarf_Die) entries;
  Map lambdas;  // by the offset of a lambda's entry: the name of the function that it is written in
} Index;

typedef struct {
  Dwarf_Die root;
  bool indexed;
  Index functions;
} Unit;

struct DebugInfo {
  Dwarf *dwarf;
  Ranges ranges;
  ARRAY(Unit) units;
};

static bool add_ranges(Ranges *ranges, Dwarf_Die *entry, size_t index) {
  size_t before = ranges->count;
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t at = 0; (at = dwarf_ranges(entry, at, &base, &start, &end)) > 0;)
    ranges_add(ranges, (Range){start, end, .index = index});
  return ranges->count > before;
}

// libdw opens the shared debug file that this one names, whatever kind of file that is.
static bool names_special_file(Dwarf *dwarf) {
  const char *name = NULL;
  const void *build_id = NULL;
  struct stat status;
  return dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &build_id) > 0 && !stat(name, &status) &&
         !S_ISREG(status.st_mode);
}

DebugInfo *debug_info_open(Elf *elf) {
  GElf_Shdr header;
  if (!elf_section_named(elf, ".debug_info", &header) && !elf_section_named(elf, ".zdebug_info", &header))
    return NULL;
  Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
  if (!dwarf || names_special_file(dwarf)) {
    dwarf_end(dwarf);
    return NULL;
  }
  DebugInfo *debug = allocate(1, sizeof *debug);
  debug->dwarf = dwarf;
  Unit unit = {0};
  for (Dwarf_CU *at = NULL; !dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit.root, NULL);)
    if (unit.root.addr && add_ranges(&debug->ranges, &unit.root, debug->units.count))
      ARRAY_PUSH(debug->units, unit);
  ranges_sort(&debug->ranges);
  return debug;
}

static bool is_call_operator(Dwarf_Die *function) {
  const char *name = dwarf_diename(function);
  return name && starts_with(name, "operator()");
}

static bool is_closure(Dwarf_Die *type) {
  int tag = dwarf_tag(type);
  const char *name = dwarf_diename(type);
  return (tag == DW_TAG_structure_type || tag == DW_TAG_class_type) && (!name || *name == '<');
}

// `enclosing` names the function that `parent` is written in, if any.
// NOLINTNEXTLINE(misc-no-recursion): MAX_NESTING bounds it
static void index_functions(Index *index, Dwarf_Die *parent, const char *enclosing, int depth) {
  Dwarf_Die entry;
  if (depth > MAX_NESTING || dwarf_child(parent, &entry)) return;
  do {
    const char *inner = enclosing;
    if (dwarf_tag(&entry) == DW_TAG_subprogram) {
      if (add_ranges(&index->ranges, &entry, index->entries.count)) ARRAY_PUSH(index->entries, entry);
      if (!enclosing || !is_call_operator(&entry))
        inner = dwarf_diename(&entry);
      else if (is_closure(parent))
        *map_slot(&index->lambdas, dwarf_dieoffset(&entry)) = (intptr_t)enclosing;
    }
    index_functions(index, &entry, inner, depth + 1);
  } while (!dwarf_siblingof(&entry, &entry));
}

static Dwarf_Die *function_at(Unit *unit, uint64_t address) {
  if (!unit->indexed) {
    uint8_t type = 0;
    Dwarf_Die split = {0};
    dwarf_cu_info(unit->root.cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
    index_functions(&unit->functions, type == DW_UT_skeleton && split.addr ? &split : &unit->root, NULL, 0);
    ranges_sort(&unit->functions.ranges);
    unit->indexed = true;
  }
  const Range *range = ranges_find(&unit->functions.ranges, address);
  return range ? &unit->functions.entries.items[range->index] : NULL;
}

// Moves `scope` to its child that holds the address.
static bool enter_scope(Dwarf_Die *scope, uint64_t address) {
  Dwarf_Die child;
  for (int missing = dwarf_child(scope, &child); !missing; missing = dwarf_siblingof(&child, &child)) {
    int tag = dwarf_tag(&child);
    if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
        dwarf_haspc(&child, address) > 0) {
      *scope = child;
      return true;
    }
  }
  return false;
}

static const char *text_attribute(Dwarf_Die *entry, unsigned name) {
  Dwarf_Attribute attribute;
  return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

static Dwarf_Word number_attribute(Dwarf_Die *entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  return dwarf_formudata(dwarf_attr(entry, name, &attribute), &value) ? 0 : value;
}

// An inlined or optimized copy refers to the entry that declares the lambda.
static const char *function_around_lambda(const Unit *unit, Dwarf_Die entry) {
  for (int step = 0; step < MAX_REFERENCES; step++) {
    const int64_t *enclosing = map_find(&unit->functions.lambdas, dwarf_dieoffset(&entry));
    if (enclosing) return (const char *)(intptr_t)*enclosing;
    Dwarf_Attribute link;
    bool linked =
        dwarf_attr(&entry, DW_AT_abstract_origin, &link) || dwarf_attr(&entry, DW_AT_specification, &link);
    if (!linked || !dwarf_formref_die(&link, &entry)) break;
  }
  return NULL;
}

static const char *function_name(const Unit *unit, Strings *names, Dwarf_Die *entry) {
  const char *enclosing = function_around_lambda(unit, *entry);
  if (enclosing) {
    char *text = format_text("lambda in %s", enclosing);
    const char *kept = strings_add(names, text);
    free(text);
    return kept;
  }
  const char *name = text_attribute(entry, DW_AT_linkage_name);
  if (!name) name = text_attribute(entry, DW_AT_MIPS_linkage_name);
  return name ? name : text_attribute(entry, DW_AT_name);
}

static const char *keep_file(Unit *unit, Strings *names, const char *file) {
  const char *directory = text_attribute(&unit->root, DW_AT_comp_dir);
  if (!file || *file == '/' || !directory || *directory != '/') return strings_add(names, file);
  while (!strncmp(file, "./", 2)) file += 2;
  char *path = path_join(directory, file);
  const char *kept = strings_add(names, path);
  free(path);
  return kept;
}

static const char *calling_file(Dwarf_Die *inlined) {
  Dwarf_Die root;
  Dwarf_Files *files = NULL;
  if (!dwarf_diecu(inlined, &root, NULL, NULL) || dwarf_getsrcfiles(&root, &files, NULL)) return NULL;
  return dwarf_filesrc(files, number_attribute(inlined, DW_AT_call_file), NULL, NULL);
}

// Writes the function at the address and those inlined into it, outermost first.
static size_t inline_chain(Unit *unit, uint64_t address, Dwarf_Die chain[MAX_INLINE_DEPTH]) {
  const Dwarf_Die *function = function_at(unit, address);
  if (!function) return 0;
  Dwarf_Die scope = *function;
  size_t count = 0;
  chain[count++] = scope;
  while (count < MAX_INLINE_DEPTH && enter_scope(&scope, address))
    if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine) chain[count++] = scope;
  return count;
}

size_t debug_info_at(DebugInfo *debug, uint64_t address, Strings *names, Symbol symbols[MAX_INLINE_DEPTH]) {
  const Range *range = ranges_find(&debug->ranges, address);
  if (!range) return 0;
  Unit *unit = &debug->units.items[range->index];
  Dwarf_Line *row = dwarf_getsrc_die(&unit->root, address);
  int line = 0;
  dwarf_lineno(row, &line);
  symbols[0] =
      (Symbol){.file = keep_file(unit, names, dwarf_linesrc(row, NULL, NULL)), .line = (uint32_t)line};
  Dwarf_Die chain[MAX_INLINE_DEPTH];
  size_t count = inline_chain(unit, address, chain);
  for (size_t depth = 0; depth < count; depth++) {
    Dwarf_Die *entry = &chain[count - 1 - depth];
    symbols[depth].function = function_name(unit, names, entry);
    if (depth + 1 < count)
      symbols[depth + 1] = (Symbol){.file = keep_file(unit, names, calling_file(entry)),
                                    .line = (uint32_t)number_attribute(entry, DW_AT_call_line)};
  }
  return count ? count : row != NULL;
}
