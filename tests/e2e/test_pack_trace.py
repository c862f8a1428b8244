"""scripts/pack-trace, and what it leaves out of the stored recordings."""

import json
import subprocess
import sys
import tarfile

import pytest
from support.labels import check_steps, kind_of
from support.sim import ROOT, Trace
from support.stored import stored_names
from support.traces import edited

COMPILED_TEXT = """SELECT text FROM sources WHERE text != ''
                   UNION ALL SELECT name FROM compile_log WHERE options != '' OR log != ''"""


@pytest.fixture
def pack(sim, tmp_path):
    """Gives how the script ended, and the folder that its archive unpacks into, or None."""

    def run(folder, *options):
        archive = tmp_path / "packed.tar.xz"
        command = [sys.executable, ROOT / "scripts/pack-trace", "--cuwhy", sim.cuwhy, folder, archive]
        done = subprocess.run([*command, *options], capture_output=True, text=True)
        if not archive.exists():
            return done, None
        with tarfile.open(archive) as packed:
            packed.extractall(tmp_path)
        return done, tmp_path / "packed"

    return run


def test_a_cut_trace_has_its_first_steps_and_the_same_finding(pack, sim, stored):
    whole = stored("real/numba_heat")
    original = whole.trace.files[0].read_bytes()
    done, folder = pack(whole.folder, "--steps", "50")
    assert done.returncode == 0, done.stderr
    assert whole.trace.files[0].read_bytes() == original
    assert json.loads((folder / "truth.json").read_text()) == whole.truth

    cut = Trace(sim, folder / "slow")
    report = cut.report()
    assert cut.tuples("SELECT count(*), count(end_ns), count(line) FROM kernels") == [(50, 50, 50)]
    assert 0 < cut.value("SELECT max(end_ns) FROM samples") <= cut.meta("ended_ns")
    assert cut.files[0].stat().st_size < len(original)
    assert report["losses"] == []
    check_steps(report["loop"], 50)
    assert [kind_of(found) for found in report["findings"]] == ["pageable-copy/round-trip"]
    share = whole.report["findings"][0]["loop_share"]
    assert report["findings"][0]["loop_share"] == pytest.approx(share, rel=0.1)


def test_compiled_text_and_old_paths_leave_no_byte_behind(pack, sim, stored, tmp_path):
    private = edited(
        stored("public/matrixMul_nvrtc").trace,
        tmp_path / "private",
        "REPLACE INTO sources SELECT source_hash, 10, 'not for the archive' FROM compile_log",
        "UPDATE compile_log SET options = 'not for the archive', log = 'not for the archive'",
    )
    (private.path / "notes.txt").write_text("not for the archive")
    done, folder = pack(private.path, "--rename", "/home/user", "/srv/app")
    assert done.returncode == 0, done.stderr
    (file,) = folder.iterdir()
    assert b"not for the archive" not in file.read_bytes()
    assert b"/home/user" not in file.read_bytes()
    assert Trace(sim, folder).report()["loop"]["location"]["file"].startswith("/srv/app/")


@pytest.mark.parametrize(
    ("name", "steps", "message"),
    [("real/cupy_cg", 900, "would have the findings"), ("real/numba_heat", 401, "has no loop with")],
)
def test_a_cut_that_changes_the_findings_or_cannot_be_made_is_refused(pack, stored, name, steps, message):
    done, folder = pack(stored(name).folder, "--steps", str(steps))
    assert (done.returncode, folder) == (1, None)
    assert message in done.stderr


@pytest.mark.parametrize(
    "name", [f"{part}/{name}" for part in ("real", "public") for name in stored_names(part)]
)
def test_no_stored_recording_holds_what_another_project_compiles(stored, name):
    assert stored(name).trace.rows(COMPILED_TEXT) == []
