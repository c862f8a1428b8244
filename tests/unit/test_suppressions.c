#include "analyzer/compare/suppressions.h"
#include "analyzer/job/words.h"
#include "tests/unit/support/reports.h"

// Whether the file accepts a slow-jit finding at line 88 of step() in "/src/my größe/train.py".
static bool accepts(const char *bytes, size_t size) {
  Suppressions list = {0};
  Error error;
  if (!suppressions_parse("file", bytes, size, &list, &error)) fail_msg("%s", error.message);
  json_t *finding = fault("slow-jit", 88, 1);
  json_object_set_new(field(finding, "location"), "file", json_string("/src/my größe/train.py"));
  bool accepted = suppressions_match(&list, finding);
  json_decref(finding);
  suppressions_free(&list);
  return accepted;
}

#define ACCEPTS(literal) accepts((const char *)(literal), sizeof(literal) - sizeof((literal)[0]))

TEST(each_part_narrows_the_match) {
  const char *const matching[] = {"slow-jit",
                                  "* train.py",
                                  "slow-jit/some-cause",
                                  "slow-jit train.py:88",
                                  "slow-jit in step",
                                  "slow-jit train.py:88 in step",
                                  "slow-jit /src/*.py in st*",
                                  "slow-jit my größe/train.py"};
  const char *const others[] = {"",
                                "# slow-jit",
                                "gpu-idle",
                                "slow-jit/other",
                                "slow-jit rain.py",
                                "slow-jit train.py:8",
                                "slow-jit train.py in ste",
                                "slow-jit other/train.py"};
  for (size_t i = 0; i < COUNT_OF(matching); i++) assert_true(accepts(matching[i], strlen(matching[i])));
  for (size_t i = 0; i < COUNT_OF(others); i++) assert_false(accepts(others[i], strlen(others[i])));
}

TEST(any_editor_may_save_it) {
  assert_true(ACCEPTS("\ufeff# accepted\r\n\r\n  SLOW_JIT/Some_Cause\tTrain.PY : 88  IN Step  # why\r\n"));
  assert_true(ACCEPTS("gpu-idle\rslow-jit\u00a0\u201cmy größe\\train.py\u201d\r"));
  assert_true(ACCEPTS("slow-jit my gr\366\337e/train.py"));
  assert_true(ACCEPTS(u"\ufeff# \U0001F600\r\nslow-jit my größe/train.py\r\n"));
  assert_true(ACCEPTS("\376\377\0*\0\n"));
  assert_true(ACCEPTS("slow-jit, ./train.py;"));
  assert_true(ACCEPTS("slow\226jit \223my gr\366\337e/train.py\224 # \201\n"));
  assert_true(ACCEPTS(u"slow-jit my größe/train.py"));
  assert_true(ACCEPTS("\0*\0\n"));
  assert_true(ACCEPTS("\377\376*\0\n"));  // a line end that a shell has appended
}

TEST(half_a_character_does_not_hide_the_lines_after_it) {
  static uint16_t units[50000] = {0xfeff, '#', 0xd83d, ' ', 0xde00};
  for (size_t i = 5; i < COUNT_OF(units); i++) units[i] = '\n';
  units[COUNT_OF(units) - 1] = '*';
  assert_true(accepts((const char *)units, sizeof units));
}

TEST(a_place_is_accepted_as_reports_print_it) {
  const char *const places[] = {
      "{'file': '/src/ring.cu', 'line': 41, 'function': 'lambda in main'}",
      "{'file': '/src/ring.cu', 'line': 41, 'function': 'lambda in lambda in run'}",
      "{'file': '/src/plug in test.cu', 'line': 41, 'function': 'lambda in main'}",
      "{'file': '/src/ring.cu', 'line': 42, 'function': 'void io::Stage<4>::run(int) const'}",
      "{'file': '/src/train', 'line': 3, 'function': '<module>'}",
      "{'file': '<string>', 'line': 3}",
      "{'binary': '/bin/app', 'address': 4660, 'function': 'Stage::step(int)'}",
      "{'binary': '/bin/app', 'address': 4661, 'function': 'Stage::step(int)'}",
      "{'binary': '/lib/libc++app.so', 'address': 4660}"};
  for (size_t i = 0; i < 2 * COUNT_OF(places); i++) {
    json_t *place = parse("%s", places[i / 2]);
    Words line = words("slow-jit %s", i % 2 ? at_words(place).text : place_words(place).text);
    json_decref(place);
    Suppressions list = {0};
    Error error;
    if (!suppressions_parse("file", line.text, strlen(line.text), &list, &error))
      fail_msg("%s", error.message);
    for (size_t other = 0; other < COUNT_OF(places); other++) {
      json_t *finding = parse("{'rule': 'slow-jit', 'location': %s}", places[other]);
      // at_words leaves the function out, so it may match more.
      if (i % 2 == 0 || other == i / 2) assert_int_equal(suppressions_match(&list, finding), other == i / 2);
      json_decref(finding);
    }
    suppressions_free(&list);
  }
}

TEST(a_wrong_line_is_named) {
  const char *const cases[][2] = {
      {"# a\r\n\r\nslow-jitt", "file:3: there is no rule 'slow-jitt'; did you mean slow-jit?"},
      {"train.py:88", "file:1: there is no rule 'train.py'"},
      {"*\nslow-jit a.py:x", "file:2: 'x' is no line number"},
      {"slow-jit a.py:0", "file:1: '0' is no line number"},
      {"slow-jit :4", "file:1: a line number needs a file"},
      {"slow-jit step", "file:1: 'step' is no file name"},
      {"slow-jit a.py known", "file:1: did not expect 'known'"}};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    Suppressions list = {0};
    Error error;
    assert_false(suppressions_parse("file", cases[i][0], strlen(cases[i][0]), &list, &error));
    assert_contains(error.message, cases[i][1]);
    suppressions_free(&list);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(each_part_narrows_the_match),
      cmocka_unit_test(any_editor_may_save_it),
      cmocka_unit_test(half_a_character_does_not_hide_the_lines_after_it),
      cmocka_unit_test(a_place_is_accepted_as_reports_print_it),
      cmocka_unit_test(a_wrong_line_is_named),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
