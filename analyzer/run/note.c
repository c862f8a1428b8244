#include "analyzer/run/note.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "analyzer/trace/files.h"
#include "analyzer/util/file.h"
#include "analyzer/util/text.h"

void note_write(const char *directory, const char *reason) {
  char *path = path_join(directory, NOTHING_RECORDED_NOTE);
  FILE *note = fopen(path, "wxe");
  if (note) {
    text_print(note, reason);
    fputc('\n', note);
    fclose(note);
  }
  free(path);
}

static bool is_note(const char *path) {
  enum { MAX_NOTE_BYTES = 8192 };
  char text[MAX_NOTE_BYTES] = "";
  int descriptor = open_regular_file(path);
  if (descriptor < 0) return false;
  ssize_t length = read(descriptor, text, sizeof text - 1);
  close(descriptor);
  bool is_one_line = length > 0 && strchr(text, '\n') == text + length - 1;
  return is_one_line && (strstr(text, NOTE_UNTRACEABLE) || strstr(text, NOTE_UNWRITABLE) ||
                         strstr(text, NOTE_DISK_FULL) || strstr(text, NOTE_NO_CUDA));
}

void note_remove(const char *directory) {
  char *path = path_join(directory, NOTHING_RECORDED_NOTE);
  if (is_note(path)) unlink(path);
  free(path);
}
