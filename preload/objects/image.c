#include "preload/objects/image.h"

#include <elf.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "preload/base/hash.h"

#define FATBIN_MAGIC UINT32_C(0xba55ed50)
#define FATBIN_WRAPPER_MAGIC UINT32_C(0x466243b1)

// Hashing all of a library's fat binary would page in the code for every other GPU.
enum { HASHED_FATBIN_BYTES = 64 << 10, HASHED_CUBIN_BYTES = 4 << 20, FATBIN_ENTRY_PTX = 1 };

typedef struct {
  uint32_t magic;
  uint32_t version;
  const void *fatbin;
} FatbinWrapper;

typedef struct {
  uint32_t magic;
  uint16_t version;
  uint16_t header_bytes;
  uint64_t entry_bytes;
} FatbinHeader;

typedef struct {
  uint16_t kind;
  uint16_t version;
  uint32_t header_bytes;
  uint64_t payload_bytes;
  uint32_t unused[3];
  uint32_t architecture;
} FatbinEntry;

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

static void add_architecture(Image *image, const FatbinEntry *entry) {
  char word[32];
  snprintf(word, sizeof word, "%s_%u", entry->kind == FATBIN_ENTRY_PTX ? "compute" : "sm",
           entry->architecture);
  size_t length = strlen(image->architectures);
  if (strstr(image->architectures, word) || length + strlen(word) + 2 > sizeof image->architectures) return;
  snprintf(image->architectures + length, sizeof image->architectures - length, length ? " %s" : "%s", word);
}

static Image describe_fatbin(const unsigned char *data, size_t limit) {
  FatbinHeader header;
  if (limit < sizeof header) return (Image){.kind = "unknown"};
  memcpy(&header, data, sizeof header);
  Image image = {.kind = "fatbin", .bytes = smaller(header.header_bytes + header.entry_bytes, limit)};
  image.hash = hash_bytes(data, smaller(image.bytes, HASHED_FATBIN_BYTES), 0);
  FatbinEntry entry;
  for (size_t at = header.header_bytes; at < image.bytes && image.bytes - at >= sizeof entry;) {
    memcpy(&entry, data + at, sizeof entry);
    if (entry.header_bytes < sizeof entry || entry.payload_bytes > image.bytes - at) break;
    add_architecture(&image, &entry);
    at += entry.header_bytes + entry.payload_bytes;
  }
  return image;
}

static Image describe_cubin(const unsigned char *data, size_t limit) {
  Elf64_Ehdr header;
  if (limit < sizeof header) return (Image){.kind = "unknown"};
  memcpy(&header, data, sizeof header);
  size_t sections_end = header.e_shoff + (size_t)header.e_shnum * header.e_shentsize;
  size_t segments_end = header.e_phoff + (size_t)header.e_phnum * header.e_phentsize;
  Image image = {.kind = "cubin",
                 .bytes = smaller(sections_end > segments_end ? sections_end : segments_end, limit)};
  image.hash = hash_bytes(data, smaller(image.bytes, HASHED_CUBIN_BYTES), 0);
  return image;
}

static Image describe_text(const char *text, size_t limit) {
  size_t length = limit == SIZE_MAX ? strlen(text) : strnlen(text, limit);
  if (!memmem(text, length, ".version", strlen(".version")))
    return (Image){.kind = "unknown", .hash = limit == SIZE_MAX ? 0 : hash_bytes(text, limit, 0)};
  return (Image){.kind = "ptx",
                 .bytes = length,
                 .hash = hash_bytes(text, length, 0),
                 .skeleton_hash = hash_skeleton(text, length)};
}

Image image_describe(const void *data, size_t limit) {
  uint32_t magic = 0;
  if (!data || limit < sizeof magic) return (Image){.kind = "unknown"};
  memcpy(&magic, data, sizeof magic);
  if (magic == FATBIN_WRAPPER_MAGIC && limit == SIZE_MAX) {
    data = ((const FatbinWrapper *)data)->fatbin;
    if (!data) return (Image){.kind = "fatbin"};
    memcpy(&magic, data, sizeof magic);
  }
  if (magic == FATBIN_MAGIC) return describe_fatbin(data, limit);
  if (memcmp(&magic, ELFMAG, SELFMAG) == 0) return describe_cubin(data, limit);
  return describe_text(data, limit);
}
