// Removes half-made files and folders if SIGINT, SIGTERM or SIGHUP ends cuwhy. Any thread may use it.
#pragma once

// The path need not exist yet. A folder goes only if the rest leaves it empty.
void leftover_add(const char *path);
void leftover_forget(const char *path);
