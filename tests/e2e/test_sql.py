"""`cuwhy sql`: its formats, folders as one trace, and that it only reads."""

import csv
import io
import json
import resource

import pytest
from support.written import WrittenTrace, assert_refused, printed_rows

AWKWARD = b'=cmd|"x",<b>\n\x1b[2J\xff\xe2\x80\xae\xc2\x9b\xc3\xa9'


def write_ranks(folder, count):
    """Each rank has stack 1 and kernel 1, which mean something else in each."""
    for rank in range(count):
        with WrittenTrace(folder / f"rank{rank}.db", pid=100 + rank, rank=rank) as trace:
            trace.kernel(
                f"k{rank}", 100, gpu=(200, rank + 1), stack_id=trace.stack((f"/{rank}.py", rank + 1))
            )
    return folder


@pytest.fixture
def awkward(tmp_path):
    with WrittenTrace(tmp_path / "odd: name?%#é.db") as trace:
        trace.kernel(AWKWARD, 100)
    return tmp_path


@pytest.fixture(params=[1, 2], ids=["file", "folder"])
def folder(request, tmp_path):
    return write_ranks(tmp_path / "trace", request.param)


def test_json_has_an_object_for_each_row(cuwhy, folder):
    query = "SELECT 1 AS a, 0.5 AS a, NULL AS c, x'00ff' AS d, 9e999 AS e, '' AS f"
    result = cuwhy("sql", "--format", "json", folder, query)
    assert json.loads(result.stdout) == [{"a": 1, "a:1": 0.5, "c": None, "d": "00ff", "e": None, "f": ""}]
    assert printed_rows(cuwhy("sql", "--format=json", folder, "SELECT * FROM copies")) == []


def test_a_table_is_aligned(cuwhy, folder):
    result = cuwhy("sql", folder, "SELECT '漢字' AS name, 5 AS n UNION ALL SELECT 'a', 1000")
    assert result.stdout == "name     n\n漢字     5\na     1000\n"


@pytest.mark.parametrize("form", ["table", "csv"])
def test_a_long_result_keeps_every_row(cuwhy, folder, form):
    query = "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 5000) SELECT i FROM n"
    assert cuwhy("sql", "-f", form, folder, query).stdout.split() == ["i", *map(str, range(1, 5001))]


@pytest.mark.parametrize("form", ["table", "csv", "json"])
def test_names_cannot_steer_a_terminal(cuwhy, awkward, form):
    text = cuwhy("sql", "--format", form, awkward, "SELECT name FROM kernels").stdout
    assert "cmd|" in text
    assert not set(text) & set("\x1b\x9b\u202e")


def test_names_survive_in_json(cuwhy, awkward):
    result = cuwhy("sql", "--format", "json", awkward, "SELECT name FROM kernels")
    assert printed_rows(result) == [(AWKWARD.decode(errors="replace"),)]


def test_csv_holds_no_formulas(cuwhy, awkward):
    query = "SELECT name, ' +1', '@a', '-2', -2, NULL FROM kernels"
    _, row = csv.reader(io.StringIO(cuwhy("sql", "--format", "csv", awkward, query).stdout))
    assert row[0].startswith('\'=cmd|"x",<b>\n')
    assert row[1:] == ["' +1", "'@a", "'-2", "-2", ""]


def test_a_folder_may_have_more_files_than_descriptors(cuwhy, tmp_path):
    def few_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (20, 20))

    query = (
        "SELECT count(*), count(DISTINCT process), count(DISTINCT stack_id), sum(duration_ns) FROM kernels"
    )
    result = cuwhy("sql", "-f", "json", write_ranks(tmp_path, 30), query, preexec_fn=few_descriptors)
    assert printed_rows(result) == [(30, 30, 30, 465)]


@pytest.mark.parametrize(
    "join",
    [
        "kernels k JOIN stack_frames f USING (stack_id)",
        "kernels k JOIN stack_frames f ON f.stack_id = k.stack_id",
        "kernels k NATURAL JOIN stack_blame f",
        "kernels k JOIN calls f ON f.id = k.call_id",
        "kernels k JOIN processes USING (process) JOIN stack_blame f USING (process)",
        "kernels k JOIN stacks s ON s.id = k.stack_id, json_each(s.python) j JOIN frames f ON f.id = j.value",
    ],
)
def test_joins_keep_processes_apart(cuwhy, tmp_path, join):
    result = cuwhy(
        "sql", "-f", "json", write_ranks(tmp_path, 3), f"SELECT k.name, f.line FROM {join} ORDER BY 1"
    )
    assert printed_rows(result) == [("k0", 1), ("k1", 2), ("k2", 3)]


def test_two_files_of_one_pid_are_two_processes(cuwhy, tmp_path):
    for name in "ab":
        with WrittenTrace(tmp_path / f"{name}.db"):
            pass
    result = cuwhy("sql", "-f", "json", tmp_path, "SELECT process FROM processes")
    assert printed_rows(result) == [("node:1",), ("node:1#2",)]


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("DELETE FROM call_log", "only read"),
        ("DROP TABLE meta", "only read"),
        ("CREATE TEMP TABLE t (a)", "only read"),
        ("ATTACH 'made.db' AS made", "only read"),
        ("VACUUM INTO 'made.db'", "only read"),
        ("PRAGMA user_version = 9", "only read"),
        ("PRAGMA journal_mode = WAL", "only read"),
        ("SELECT 1; DELETE FROM meta", "one SQL statement"),
        ("SELECT nothing_like_it FROM kernels", "no such column"),
        ("SELEKT 1", "syntax error"),
        ("SELECT json('{')", "malformed JSON"),
        (" ", "empty"),
    ],
)
def test_wrong_and_writing_queries_are_refused(cuwhy, folder, query, words):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert_refused(cuwhy("sql", folder, query, cwd=folder), words)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_query_may_describe_a_view_or_begin_with_a_comment(cuwhy, folder):
    assert "stack_id" in cuwhy("sql", folder, "PRAGMA table_info(kernels)").stdout
    assert printed_rows(cuwhy("sql", "-f", "json", folder, "-- one\nSELECT 1; -- end")) == [(1,)]


def test_own_changes_the_blamed_line(cuwhy, tmp_path):
    with WrittenTrace(tmp_path / "a.db") as trace:
        trace.kernel("k", 100, stack_id=trace.stack(("/env/site-packages/mine/x.py", 1), ("/main.py", 2)))
    query = ["sql", "-f", "json", tmp_path, "SELECT line FROM kernels"]
    assert printed_rows(cuwhy(*query)) == [(2,)]
    assert printed_rows(cuwhy(*query, "--own", "mine")) == [(1,)]


def test_a_full_output_is_an_error(cuwhy, folder):
    with open("/dev/full", "w") as full:
        assert cuwhy("sql", folder, "SELECT 1", capture_output=False, stdout=full).returncode == 2
