#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>

#include <cmocka.h>

#include "embed.h"

EMBED(schema, "include/schema.sql");

static void the_whole_file_is_one_string(void **state) {
  (void)state;
  struct stat file;
  assert_int_equal(stat("include/schema.sql", &file), 0);
  assert_int_equal(strlen(schema), file.st_size);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(the_whole_file_is_one_string)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
