#include <stdint.h>

#include "analyzer/compare/suppressions.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  Suppressions list = {0};
  Error error;
  if (suppressions_parse("file", (const char *)bytes, size, &list, &error)) {
    json_t *finding = json_pack("{s:s,s:{s:s,s:i,s:s}}", "rule", "slow-jit", "location", "file",
                                "/my dir/train.py", "line", 88, "function", "step");
    suppressions_match(&list, finding);
    json_decref(finding);
  }
  suppressions_free(&list);
  return 0;
}
