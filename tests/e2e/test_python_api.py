"""The checkout's Python package with the built program. test_python_package.py tests the wheel."""

from __future__ import annotations

from pathlib import Path

import pytest
from support.loops import write_loop
from support.written import WrittenTrace

from python import cuwhy

pytestmark = pytest.mark.filterwarnings("error")
LIBRARY_FILE = "/env/site-packages/cupy/sums.py"


@pytest.fixture
def folder(build_dir: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    monkeypatch.setattr(cuwhy._program, "program", lambda: str(build_dir / "bin/cuwhy"))
    with WrittenTrace(tmp_path / "a.db") as trace:
        trace.kernel("größe", 1000, gpu=(1100, 500), stack_id=trace.stack((LIBRARY_FILE, 7), ("/app.py", 1)))
    return tmp_path


def test_a_file_that_is_left_out_is_a_warning_at_the_callers_line(folder: Path) -> None:
    (folder / "b.db").write_bytes((folder / "a.db").read_bytes()[:5000])
    with pytest.warns(cuwhy.CuwhyWarning, match="^left out: .*b.db") as opening:
        trace = cuwhy.open(folder)
    with pytest.warns(cuwhy.CuwhyWarning, match="^left out: .*b.db") as querying:
        assert trace.sql("SELECT name FROM kernels") == [{"name": "größe"}]
    assert [warning.filename for warning in [*opening, *querying]] == [__file__, __file__]
    assert "b.db" in trace.text()
    assert "b.db" in trace.html()


def test_steps_can_be_queried_in_a_folder(folder: Path) -> None:
    write_loop(folder / "b.db", 30, pid=2)
    assert cuwhy.open(folder).sql("SELECT process, count(*) AS n FROM steps") == [
        {"process": "node:2", "n": 30}
    ]


def test_a_query_may_be_longer_than_a_command_line(folder: Path) -> None:
    numbers = ",".join(map(str, range(400_000)))
    query = (
        f"-- all of them\nSELECT duration_ns FROM kernels WHERE duration_ns IN ({numbers}) AND name = 'größe'"
    )
    assert cuwhy.open(folder).sql(query) == [{"duration_ns": 500}]


@pytest.mark.parametrize(
    ("query", "cause"), [("", "is empty"), ("SELECT 1\0, 2", "zero byte"), ("-", "wrong")]
)
def test_a_bad_query_raises_with_the_cause(folder: Path, query: str, cause: str) -> None:
    with pytest.raises(cuwhy.CuwhyError, match=cause):
        cuwhy.open(folder).sql(query)


def test_an_argument_that_cannot_be_passed_raises_with_the_cause(folder: Path) -> None:
    for word, cause in [("x" * 200_000, "too long"), ("a\0b", "null byte")]:
        with pytest.raises(cuwhy.CuwhyError, match=cause):
            cuwhy.open(word)
        with pytest.raises(cuwhy.CuwhyError, match=cause):
            cuwhy.open(folder, own=word)


def test_one_name_serves_as_a_list(folder: Path) -> None:
    query = "SELECT file FROM kernels"
    assert cuwhy.open(folder).sql(query) == [{"file": "/app.py"}]
    for own in ("cupy", ["jax", "cupy"], iter({"cupy"}), Path(LIBRARY_FILE).parent):
        assert cuwhy.open(folder, own=own).sql(query) == [{"file": LIBRARY_FILE}]
    assert cuwhy.Trace(folder, "--own=cupy").sql(query) == [{"file": LIBRARY_FILE}]
