// Opens binaries and their separate debug files. Paths come from traces, and are not trusted.
#pragma once

#include <gelf.h>

// These return NULL where there is no such ELF file. The caller ends it with elf_end; it holds no
// descriptor. Without a build id, any build will do.
Elf *elf_open(const char *path);
Elf *elf_open_build(const char *path, const char *build_id);
// Looks by build id and by debug link, on this machine only. `binary` is NULL where it is gone.
Elf *elf_open_debug_file(Elf *binary, const char *path, const char *build_id);

// These return NULL where there is none.
Elf_Scn *elf_section_named(Elf *elf, const char *name, GElf_Shdr *header);
Elf_Scn *elf_section_of_type(Elf *elf, Elf64_Word type, GElf_Shdr *header);
