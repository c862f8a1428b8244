// The parts that show a report.
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzer/job/words.h"
#include "analyzer/render/document.h"
#include "analyzer/render/report_text.h"
#include "analyzer/render/source.h"
#include "analyzer/util/memory.h"
#include "tests/unit/support/reports.h"

TEST(kernel_names_keep_what_tells_them_apart) {
  const char *const cases[][2] = {
      {"scale(float*, int)", "scale"},
      {"void at::native::(anonymous namespace)::fill<4, at::Add<float> >(int, void (*)(int))",
       "fill<4, Add<float> >"},
      {"Solver::step(int) const", "Solver::step"},
      {"main::{lambda()#1}::operator()() const", "{lambda()#1}::operator()"},
      {"operator()", "operator()"},
      {"(", "("},
      {")", ")"}};
  for (size_t i = 0; i < COUNT_OF(cases); i++)
    assert_string_equal(kernel_words(cases[i][0]).text, cases[i][1]);
}

TEST(a_place_without_debug_info_is_its_function_and_offset) {
  json_t *location = parse("{'function': 'step(int)', 'binary': '/opt/app', 'address': 4660}");
  assert_string_equal(place_words(location).text, "step (app+0x1234)");
  json_decref(location);
}

TEST(markdown_holds_no_markup_from_names) {
  char *text;
  size_t size;
  Document document = {.out = open_memstream(&text, &size), .markdown = true};
  document_paragraph(&document, STYLE_PLAIN, "%s", "my_file __init__ <b> [a](b) `c` | @me\n# x");
  fclose(document.out);
  assert_string_equal(text, "my_file \\_\\_init\\_\\_ \\<b\\> \\[a\\](b) \\`c\\` \\| @<!---->me\\\\n\\# x\n");
  free(text);
}

static void assert_report_says(json_t *job, const char *words) {
  char *text;
  size_t size;
  Document document = {.out = open_memstream(&text, &size)};
  write_report(&document, job, false);
  fclose(document.out);
  assert_contains(text, words);
  free(text);
  json_decref(job);
}

static json_t *job_with_note(json_t *note) {
  json_t *waiting = fake_process((FakeProcess){.rank = 0, .wall_s = 10, .peer_wait_s = 3});
  json_object_set_new(waiting, "notes", json_pack("[o]", note));
  return JOB_OF(waiting,
                fake_process((FakeProcess){.rank = 1, .wall_s = 10, .findings = {fault("slow-jit", 5, 3)}}));
}

TEST(the_largest_note_has_a_cost_or_a_reason) {
  assert_report_says(job_with_note(fault("hidden-sync", 9, 0.1)),
                     "hidden-sync at train.py:9, ~100 ms in rank 0, which does not delay the job.\n");
  assert_report_says(job_with_note(fault("hidden-sync", 9, 0)), "hidden-sync at train.py:9. Slow.\n");
}

static json_t *excerpt(const char *folder, const char *name, int line) {
  json_t *location = parse("{'file': '%s/%s', 'line': %d}", folder, name, line);
  json_t *lines = source_excerpt(location, 0);
  json_decref(location);
  return lines;
}

static void write_file(const char *name, const char *text) {
  FILE *file = fopen(name, "w");
  fputs(text, file);
  fclose(file);
}

TEST(only_regular_source_files_are_quoted) {
  char folder[] = "/tmp/cuwhy-test-XXXXXX";
  assert_int_equal(chdir(mkdtemp(folder)), 0);
  write_file("a.py", "one\r\ntwo\r\n");
  write_file("private.txt", "one\n");
  assert_int_equal(symlink("private.txt", "link.py") | mkfifo("pipe.py", 0600), 0);

  json_t *found = excerpt(folder, "a.py", 2),
         *expected = parse("{'first_line': 1, 'lines': ['one', 'two'], 'changed': true}");
  assert_true(json_equal(found, expected));
  assert_null(excerpt(folder, "a.py", 3));
  assert_null(excerpt(".", "a.py", 1));
  const char *const refused[] = {"link.py", "pipe.py", "private.txt"};
  for (size_t i = 0; i < COUNT_OF(refused); i++) {
    assert_null(excerpt(folder, refused[i], 1));
    unlink(refused[i]);
  }
  unlink("a.py");
  rmdir(folder);
  json_decref(found);
  json_decref(expected);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(kernel_names_keep_what_tells_them_apart),
      cmocka_unit_test(a_place_without_debug_info_is_its_function_and_offset),
      cmocka_unit_test(markdown_holds_no_markup_from_names),
      cmocka_unit_test(the_largest_note_has_a_cost_or_a_reason),
      cmocka_unit_test(only_regular_source_files_are_quoted),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
