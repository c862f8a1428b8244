"""Files that are no traces, are damaged, or were made to do harm."""

import contextlib
import os
import random
import sqlite3
import tarfile
from pathlib import Path

import pytest
from support.written import FORMAT, WrittenTrace, assert_refused, printed_rows

COUNT = "SELECT count(*) FROM kernels"
FOREVER = "WITH n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT * FROM n"
PAGE = 4096
TRACES = Path(__file__).resolve().parent.parent / "traces"
WRONG_VALUES = [
    "NULL",
    "0",
    "-1",
    "4294967296",
    "9223372036854775807",
    "'x'",
    "1e300",
    "-{0}",
    "{0} + 1",
    "{0} * 1000",
]


def write(path, script="", kernels=3):
    with WrittenTrace(path) as trace:
        for number in range(kernels):
            trace.kernel("k", 100 * number, gpu=(100 * number, 5), stack_id=trace.stack(("/app.py", number)))
        trace.db.executescript(script)
    return path


@pytest.mark.parametrize(
    ("script", "words"),
    [
        (f"PRAGMA user_version = {FORMAT + 1}", "upgrade cuwhy"),
        ("DROP TABLE host_samples", "host_samples is missing or changed"),
        ("PRAGMA application_id = 5", "not a cuwhy trace"),
        ("DROP TABLE call_log", "call_log is missing or changed"),
        (
            f"DROP TABLE meta; CREATE VIEW meta AS SELECT i AS key, i AS value FROM ({FOREVER})",
            "meta is missing",
        ),
        (
            "DROP TABLE windows; CREATE TABLE windows (start_ns INTEGER PRIMARY KEY, end_ns INT AS (1))",
            "windows",
        ),
        ("DROP TABLE stacks; CREATE TABLE stacks (id INTEGER, native TEXT, python TEXT, cut INT)", "stacks"),
    ],
)
def test_a_wrong_schema_is_refused(cuwhy, tmp_path, script, words):
    assert_refused(cuwhy("sql", write(tmp_path / "a.db", script), COUNT), words)


def test_what_is_no_trace_is_refused(cuwhy, tmp_path):
    assert_refused(cuwhy("sql", tmp_path, COUNT), "holds no trace")
    assert_refused(cuwhy("sql", tmp_path / "absent\n.db", COUNT), "No such file")
    (tmp_path / "empty.db").touch()
    (tmp_path / "text.db").write_text("words\n" * 100)
    os.mkfifo(tmp_path / "fifo.db")
    for file in tmp_path.iterdir():
        assert_refused(cuwhy("sql", file, COUNT), "not a cuwhy trace")
    assert_refused(cuwhy("sql", tmp_path, COUNT), "none of the 3 files")


def test_the_files_own_views_and_triggers_never_run(cuwhy, tmp_path):
    script = f"""DROP VIEW kernels; CREATE VIEW kernels AS {FOREVER};
                 CREATE TRIGGER t AFTER INSERT ON stack_blame BEGIN SELECT count(*) FROM kernels; END;
                 CREATE TABLE notes (text); ALTER TABLE apis ADD COLUMN remark"""
    assert printed_rows(cuwhy("sql", "-f", "json", write(tmp_path / "a.db", script), COUNT)) == [(3,)]


def test_a_binary_that_is_a_fifo_or_device_is_not_opened(cuwhy, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    with WrittenTrace(tmp_path / "a.db") as trace:
        for path in [tmp_path / "fifo", "/dev/zero", tmp_path, tmp_path / "a.db"]:
            frame = trace.add(
                "frames", binary_id=trace.add("binaries", path=str(path), build_id="ab"), address=9
            )
            trace.kernel("k", 100, stack_id=trace.add("stacks", native=f"[{frame}, 999]"))
    result = cuwhy("sql", "-f", "json", tmp_path, "SELECT function FROM kernels LIMIT 2")
    assert printed_rows(result) == [("at fifo+0x9",), ("at zero+0x9",)]


def test_a_page_with_two_parents_is_refused(cuwhy, tmp_path):
    path = write(tmp_path / "a.db", kernels=500)
    db = sqlite3.connect(path)
    (root,) = db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'call_log'").fetchone()
    db.close()
    data = bytearray(path.read_bytes())
    page = (root - 1) * PAGE
    first_cell = page + int.from_bytes(data[page + 12 : page + 14], "big")
    data[first_cell : first_cell + 4] = data[page + 8 : page + 12]
    path.write_bytes(data)
    assert_refused(cuwhy("sql", path, COUNT), "pages do not fit")


def test_one_bad_file_does_not_hide_the_rest(cuwhy, tmp_path):
    write(tmp_path / "good.db")
    cut = write(tmp_path / "cut.db", kernels=500)
    os.truncate(cut, cut.stat().st_size // 2)
    result = cuwhy("sql", "-f", "json", tmp_path, f"SELECT ({COUNT}), process, kind FROM losses")
    assert printed_rows(result) == [(3, "cut.db", "unreadable-file")]
    assert "cut.db is damaged" in result.stderr


@pytest.mark.parametrize("verb", ["stats", "report"])
def test_random_damage_gives_rows_or_one_line(cuwhy, tmp_path, verb):
    path = write(tmp_path / "a.db", kernels=300)
    whole = path.read_bytes()
    chance = random.Random(1)
    for _ in range(25):
        data = bytearray(whole)
        for _ in range(20):
            data[chance.randrange(len(data))] = chance.randrange(256)
        path.write_bytes(data)
        result = cuwhy(verb, path)
        assert (result.returncode, result.stderr.count("\n")) in [(0, 0), (2, 1)], result.stderr


def falsify(db, chance):
    tables = [name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
    for _ in range(chance.randint(1, 12)):
        table = chance.choice(tables + 20 * ["call_log", "gpu_times"])
        columns = [f'"{row[1]}"' for row in db.execute(f"PRAGMA table_info({table})")]
        column = chance.choice(columns)
        value = chance.choice(WRONG_VALUES).format(column)
        rows = f"CAST({columns[0]} AS INT) % {chance.choice([1, 2, 7, 50])} = 0"
        with contextlib.suppress(sqlite3.IntegrityError):
            db.execute(f"UPDATE OR IGNORE {table} SET {column} = {value} WHERE {rows}")


@pytest.mark.parametrize("name", ["three_faults", "race_graph_copy", "nvrtc_recompile", "cupy_timeit"])
def test_inconsistent_rows_in_a_real_trace_give_a_report_or_one_line(cuwhy, tmp_path, name):
    with tarfile.open(TRACES / f"{name}.tar.xz") as archive:
        archive.extractall(tmp_path)
    (path,) = (tmp_path / name / "slow").glob("*.db")
    whole = path.read_bytes()
    chance = random.Random(name)
    for _ in range(10):
        path.write_bytes(whole)
        with contextlib.closing(sqlite3.connect(path)) as db, db:
            falsify(db, chance)
        for words in (
            ("report", "--json"),
            ("report", "--html", "-"),
            ("export",),
            ("stats", "steps"),
            ("stats", "operators"),
        ):
            result = cuwhy(*words, path)
            assert (result.returncode, result.stderr.count("\n")) in [(0, 0), (2, 1)], result.stderr


def test_rows_that_multiply_end_a_report(cuwhy, tmp_path):
    with WrittenTrace(tmp_path / "a.db", graph_nodes=1) as trace:
        for node in range(5000):
            trace.call("graph-launch", node, detail_id=1)
            trace.add("graph_nodes", contents_id=1, node=node, kind="kernel")
    alone = cuwhy("stats", "kernels", "-f", "json", tmp_path)
    assert (alone.returncode, alone.stderr.count("far more rows")) == (2, 1)
    write(tmp_path / "good.db")
    beside_another = cuwhy("sql", "-f", "json", tmp_path, COUNT)
    assert printed_rows(beside_another) == [(3,)]
    assert "far more rows" in beside_another.stderr


def test_many_mappings_stay_within_the_limit_on_work(cuwhy, tmp_path):
    count = 10_000
    with WrittenTrace(tmp_path / "a.db") as trace:
        for number in range(count):
            trace.call("alloc-mapped", 100 * number, address=16 * number, bytes=16)
            if number % 2:
                trace.call("free-mapped", 100 * number + 50, address=16 * (number - 1), bytes=32)
    (row,) = printed_rows(cuwhy("stats", "memory", "-f", "json", tmp_path))
    assert row[3:] == (count, 16 * count, 32, 0, 0)
