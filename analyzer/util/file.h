#pragma once

#include <stdbool.h>

// Returns a descriptor for reading, or -1. It never opens a FIFO or a device, which could block or act.
int open_regular_file(const char *path);

char *path_join(const char *directory, const char *name);  // allocated
char *path_directory(const char *path);                    // allocated; "." where there is no slash
bool make_directories(const char *path);                   // as mkdir -p; sets errno
const char *temporary_directory(void);
