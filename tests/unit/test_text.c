#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <stdlib.h>

#include "analyzer/util/text.h"

#define BAD "\xEF\xBF\xBD"

static void check(char *made, const char *expected) {
  assert_string_equal(made, expected);
  free(made);
}

static void replaces_what_is_not_utf8(void **state) {
  (void)state;
  check(text_valid_utf8("aé漢\xF0\x9F\x98\x80"), "aé漢\xF0\x9F\x98\x80");
  check(text_valid_utf8("\xC0\xAF"), BAD BAD);                  // overlong
  check(text_valid_utf8("\xED\xA0\x80"), BAD BAD BAD);          // a surrogate
  check(text_valid_utf8("\xF4\x90\x80\x80"), BAD BAD BAD BAD);  // past U+10FFFF
  check(text_valid_utf8("\xFFx\xE6\xBC"), BAD "x" BAD BAD);     // cut short
  check(text_valid_utf8_bytes("a\0b", 3), "a" BAD "b");
  check(text_valid_utf8(NULL), "");
}

static void spells_out_what_steers_a_terminal(void **state) {
  (void)state;
  check(text_for_terminal("\033[2J\r\n\t\x7f\xff"), "\\x1b[2J\\x0d\\n\\t\\x7f\\xff");
  check(text_for_terminal("\xC2\x9B \xE2\x80\xA8 é"), "\\u009b \\u2028 é");
  check(text_for_terminal_lines("a\n\tb\033"), "a\n\tb\\x1b");
}

static void shortens_by_columns(void **state) {
  (void)state;
  assert_int_equal(text_width("aé漢"), 4);
  check(text_shorten("漢字漢字", 8), "漢字漢字");
  check(text_shorten("漢字漢字", 6), "漢...");
}

static void gives_numbers_units(void **state) {
  (void)state;
  assert_string_equal(human_seconds(3.24e-6).text, "3.2 us");
  assert_string_equal(human_seconds(0.0009999).text, "1.0 ms");
  assert_string_equal(human_seconds(-0.041).text, "-41 ms");
  assert_string_equal(human_seconds(200).text, "3 min 20 s");
  assert_string_equal(human_seconds(7500).text, "2 h 5 min");
  assert_string_equal(human_bytes(512).text, "512 B");
  assert_string_equal(human_bytes(1048575).text, "1 MiB");
  assert_string_equal(human_bytes(1536).text, "1.5 KiB");
  assert_string_equal(human_count(-123456).text, "-123,456");
  assert_string_equal(human_count(INT64_MIN).text, "-9,223,372,036,854,775,808");
}

static void colours_only_a_terminal_that_wants_it(void **state) {
  (void)state;
  FILE *terminal = fopen("/dev/ptmx", "w");
  FILE *file = tmpfile();
  setenv("TERM", "xterm", 1);
  unsetenv("NO_COLOR");
  assert_string_equal(text_style(terminal, STYLE_BOLD), "\033[1m");
  assert_string_equal(text_style(file, STYLE_BOLD), "");
  setenv("NO_COLOR", "1", 1);
  assert_string_equal(text_style(terminal, STYLE_BOLD), "");
  fclose(terminal);
  fclose(file);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(replaces_what_is_not_utf8),
      cmocka_unit_test(spells_out_what_steers_a_terminal),
      cmocka_unit_test(shortens_by_columns),
      cmocka_unit_test(gives_numbers_units),
      cmocka_unit_test(colours_only_a_terminal_that_wants_it),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
