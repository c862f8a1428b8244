#include "analyzer/trace/elf_file.h"

#include <elfutils/libdwelf.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "analyzer/util/file.h"
#include "analyzer/util/memory.h"

#define SYSTEM_DEBUG_DIRECTORY "/usr/lib/debug"

static Elf *keep_if(bool wanted, Elf *elf) {
  if (wanted) return elf;
  elf_end(elf);
  return NULL;
}

Elf *elf_open(const char *path) {
  int descriptor = open_regular_file(path);
  if (descriptor < 0) return NULL;
  elf_version(EV_CURRENT);
  Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
  elf = keep_if(elf && elf_kind(elf) == ELF_K_ELF && !elf_cntl(elf, ELF_C_FDREAD), elf);
  close(descriptor);
  return elf;
}

static bool has_build_id(Elf *elf, const char *build_id) {
  const void *bytes = NULL;
  ssize_t length = dwelf_elf_gnu_build_id(elf, &bytes);
  if (length <= 0 || strlen(build_id) != 2 * (size_t)length) return false;
  for (ssize_t i = 0; i < length; i++) {
    char digits[3];
    snprintf(digits, sizeof digits, "%02x", ((const unsigned char *)bytes)[i]);
    if (strncasecmp(digits, build_id + 2 * i, 2) != 0) return false;
  }
  return true;
}

Elf *elf_open_build(const char *path, const char *build_id) {
  Elf *elf = elf_open(path);
  return keep_if(elf && (!build_id || has_build_id(elf, build_id)), elf);
}

static bool has_checksum(Elf *elf, GElf_Word checksum) {
  size_t size = 0;
  const char *bytes = elf_rawfile(elf, &size);
  return bytes && crc32_z(0, (const Bytef *)bytes, size) == checksum;
}

static Elf *open_by_build_id(const char *root, const char *build_id) {
  if (!root || !build_id || strlen(build_id) < 3) return NULL;
  char *path = format_text("%s/.build-id/%.2s/%s.debug", root, build_id, build_id + 2);
  Elf *elf = elf_open_build(path, build_id);
  free(path);
  return elf;
}

static Elf *open_by_link(Elf *binary, const char *path, const char *build_id) {
  static const char *const places[][2] = {{"", ""}, {"", "/.debug"}, {SYSTEM_DEBUG_DIRECTORY, ""}};
  GElf_Word checksum = 0;
  const char *link = binary ? dwelf_elf_gnu_debuglink(binary, &checksum) : NULL;
  char *directory = path_directory(path);
  Elf *elf = NULL;
  for (size_t i = 0; link && !elf && i < COUNT_OF(places); i++) {
    char *candidate = format_text("%s%s%s/%s", places[i][0], directory, places[i][1], link);
    elf = strcmp(candidate, path) != 0 ? elf_open_build(candidate, build_id) : NULL;
    elf = keep_if(elf && (build_id || has_checksum(elf, checksum)), elf);
    free(candidate);
  }
  free(directory);
  return elf;
}

Elf *elf_open_debug_file(Elf *binary, const char *path, const char *build_id) {
  Elf *elf = open_by_build_id(getenv("CUWHY_DEBUG_DIR"), build_id);
  if (!elf) elf = open_by_build_id(SYSTEM_DEBUG_DIRECTORY, build_id);
  return elf ? elf : open_by_link(binary, path, build_id);
}

Elf_Scn *elf_section_named(Elf *elf, const char *name, GElf_Shdr *header) {
  size_t names = 0;
  if (!elf || elf_getshdrstrndx(elf, &names)) return NULL;
  for (Elf_Scn *section = elf_nextscn(elf, NULL); section; section = elf_nextscn(elf, section)) {
    const char *found = gelf_getshdr(section, header) ? elf_strptr(elf, names, header->sh_name) : NULL;
    if (found && !strcmp(found, name)) return section;
  }
  return NULL;
}

Elf_Scn *elf_section_of_type(Elf *elf, Elf64_Word type, GElf_Shdr *header) {
  for (Elf_Scn *section = elf_nextscn(elf, NULL); section; section = elf_nextscn(elf, section))
    if (gelf_getshdr(section, header) && header->sh_type == type) return section;
  return NULL;
}
