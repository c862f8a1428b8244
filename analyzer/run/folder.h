// The folder that a run records into. Each `cuwhy run` keeps a hidden marker there while it lasts: that
// is how the ranks of one job find each other, and how other runs know to stay out. It needs no locks.
#pragma once

#include "analyzer/run/launcher.h"
#include "analyzer/util/error.h"

typedef struct {
  char *name;  // as the user knows it
  char *path;  // absolute
  Launch launch;
} Folder;

// Without a `name`, it makes one up from the program's command line.
bool folder_claim(Folder *folder, const char *name, char *const *command, Error *error);
// For a run whose program could not be started.
void folder_abandon(const Folder *folder);

// Marks this rank as ended. Returns true in one rank only, the last, which then calls folder_release.
bool folder_leave(const Folder *folder);
void folder_release(const Folder *folder);
void folder_free(Folder *folder);

bool folder_is_in_use(const char *directory);
