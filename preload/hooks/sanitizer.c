// AddressSanitizer refuses to start behind a preload. Its runtime asks for default options by this name, so
// the program's environment can stay as it is.
#include "preload/base/next.h"

HOOK_EXPORT const char *asan_defaults(void) __asm__("__asan_default_options");
BEFORE_SANITIZERS const char *asan_defaults(void) { return "verify_asan_link_order=0"; }
