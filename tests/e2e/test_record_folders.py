"""What the user keeps in a trace's folder stays as it is."""

import re
import sqlite3

import pytest
from support.phases import PHASES, pause_for_second_phase
from support.sim import eventually

OWN_TEXT = "stop by the shop\n"


@pytest.fixture
def folder(sim):
    (sim.folder / "mine").mkdir()
    return sim.folder / "mine"


def finish(job):
    job.process.stdin.write(b"\n" * 5)
    return job.finish()


@pytest.mark.parametrize("kind", ["file", "link", "folder"])
def test_start_and_stop_work_beside_the_users_own_request(sim, folder, kind):
    request = folder / "request"
    own = {"file": request, "link": sim.folder / "target", "folder": request / "inner"}[kind]
    own.parent.mkdir(exist_ok=True)
    own.write_text(OWN_TEXT)
    if kind == "link":
        request.symlink_to(own)
    with sim.start("windows", "when_told", output=folder) as job:
        pause_for_second_phase(job)
        assert finish(job).column(PHASES) == [1, 3, 4, 5]
    assert own.read_text() == OWN_TEXT
    assert request.is_symlink() == (kind == "link")


def test_a_request_is_refused_where_the_user_has_both_of_its_names(sim, folder, cuwhy):
    files = [folder / "request", folder / ".cuwhy-request"]
    for file in files:
        file.write_text(OWN_TEXT)
    with sim.start("windows", "when_told", output=folder) as job:
        job.wait_for("phase")
        refused = cuwhy("stop", folder)
        assert finish(job).column(PHASES) == [1, 2, 3, 4, 5]
    assert refused.returncode != 0 and "File exists" in refused.stderr
    assert [file.read_text() for file in files] == [OWN_TEXT] * 2


def test_requests_keep_the_form_that_other_releases_read_and_write(sim, folder):
    (folder / "request").write_text("stop 1766830000123456789-4242\n")
    with sim.start("windows", "when_told", output=folder) as job:
        job.wait_for("phase")
        job.trace.cuwhy("start", folder)
        eventually(lambda: job.trace.count("windows") == 2)
        assert finish(job).column(PHASES) == [2, 3, 4, 5]
    assert re.fullmatch(r"start \d+-\d+\n", (folder / "request").read_text())


@pytest.mark.parametrize("program", ["basic", "true"])
def test_a_file_with_the_name_of_the_note_on_an_empty_run_is_kept(sim, folder, program):
    own = folder / "nothing-recorded.txt"
    own.write_text(OWN_TEXT)
    sim.run(program, output=folder)
    assert own.read_text() == OWN_TEXT


def test_the_programs_own_database_is_not_told_how_the_run_ended(sim):
    trace = sim.run("interpreter.py", "database_like_a_trace")
    assert sqlite3.connect(trace.path / "own.db").execute("SELECT * FROM meta").fetchall() == []
