// The hook on dlclose.
#include "preload/base/next.h"
#include "preload/base/thread.h"
#include "preload/stack/stack.h"

HOOK_EXPORT int dlclose(void *library) {
  static NextFunction next = {.name = "dlclose"};
  int result = ((int (*)(void *))next_function(&next))(library);
  int error = errno;
  bool was_inside = inside_cuwhy;
  inside_cuwhy = true;
  stacks_notice_unloads();
  inside_cuwhy = was_inside;
  errno = error;
  return result;
}
