#include "analyzer/run/program.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "analyzer/trace/elf_file.h"
#include "analyzer/util/memory.h"
#include "analyzer/util/text.h"

static bool is_executable(const char *path) {
  struct stat status;
  return !stat(path, &status) && S_ISREG(status.st_mode) && !access(path, X_OK);
}

static char *search_path(const char *name) {
  const char *list = getenv("PATH");
  for (const char *entry = list ? list : "/bin:/usr/bin";; entry++) {
    int length = (int)strcspn(entry, ":");
    char *path = format_text("%.*s%s%s", length, entry, length ? "/" : "", name);
    if (is_executable(path)) return path;
    free(path);
    entry += length;
    if (!*entry) return NULL;
  }
}

static bool has_interpreter(Elf *elf) {
  GElf_Phdr header;
  for (int i = 0; gelf_getphdr(elf, i, &header); i++)
    if (header.p_type == PT_INTERP) return true;
  return false;
}

static bool names_library(Elf *elf, Elf64_Sxword tag, const char *prefix) {
  GElf_Shdr header;
  GElf_Dyn entry;
  Elf_Data *entries = elf_getdata(elf_section_of_type(elf, SHT_DYNAMIC, &header), NULL);
  for (int i = 0; entries && gelf_getdyn(entries, i, &entry); i++) {
    const char *name = entry.d_tag == tag ? elf_strptr(elf, header.sh_link, entry.d_un.d_val) : NULL;
    if (name && starts_with(name, prefix)) return true;
  }
  return false;
}

static bool gains_privileges(const char *path) {
  struct stat status;
  if (stat(path, &status)) return false;
  return ((status.st_mode & S_ISUID) && status.st_uid != getuid()) ||
         ((status.st_mode & S_ISGID) && status.st_gid != getgid()) ||
         (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0);
}

static const char *find_obstacle(const char *path, Elf *elf) {
  if (gains_privileges(path))
    return "is setuid, setgid or has capabilities, so the system ignores LD_PRELOAD for it";
  if (!elf) return NULL;
  if (gelf_getclass(elf) != ELFCLASS64) return "is a 32-bit program";
  if (!has_interpreter(elf) && !names_library(elf, DT_SONAME, "ld-"))
    return "is statically linked, so no library can be loaded into it";
  return NULL;
}

bool program_inspect(const char *name, Program *program, Error *error) {
  bool is_path = strchr(name, '/') != NULL;
  if (is_path && access(name, F_OK)) return fail(error, "cannot run %s: %m", name);
  if (is_path && !is_executable(name))
    return fail(error, "cannot run %s: it is not an executable file", name);
  char *path = is_path ? format_text("%s", name) : search_path(name);
  if (!path && is_executable(name))
    return fail(error, "cannot run %s: command not found; did you mean ./%s?", name, name);
  if (!path) return fail(error, "cannot run %s: command not found", name);
  Elf *elf = elf_open(path);
  *program = (Program){find_obstacle(path, elf), elf && names_library(elf, DT_NEEDED, "libasan")};
  elf_end(elf);
  free(path);
  return true;
}
