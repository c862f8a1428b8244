// Lines and inlined functions, from DWARF.
#pragma once

#include <libelf.h>

#include "analyzer/trace/symbols.h"
#include "analyzer/util/strings.h"

typedef struct DebugInfo DebugInfo;

DebugInfo *debug_info_open(Elf *elf);  // NULL where the file has none

// As symbols_at, but function names may be mangled. Text that it makes is kept in `names`.
size_t debug_info_at(DebugInfo *debug, uint64_t address, Strings *names, Symbol symbols[MAX_INLINE_DEPTH]);
