// The note that a run leaves in its folder where nothing was recorded.
#pragma once

// Each reason holds one of these, which tells a note from a user's file of the same name.
#define NOTE_UNTRACEABLE "could not be traced"
#define NOTE_UNWRITABLE "the folder could not be written"
#define NOTE_DISK_FULL "the disk has no room for a trace"
#define NOTE_NO_CUDA "never used CUDA"

// Neither touches a file that is no such note.
void note_write(const char *directory, const char *reason);
void note_remove(const char *directory);
