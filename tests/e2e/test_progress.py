"""Progress shows on a terminal, and nowhere else."""

import os
import pty
import select
import subprocess

import pytest
from support.sim import TIMEOUT_S
from support.written import WrittenTrace

FOREVER = "WITH n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"


@pytest.fixture
def endless_query(build_dir, tmp_path):
    with WrittenTrace(tmp_path / "a.db"):
        pass
    started = []

    def start(stderr):
        command = [build_dir / "bin/cuwhy", "sql", tmp_path, FOREVER]
        started.append(subprocess.Popen(command, stderr=stderr, env=os.environ | {"TERM": "xterm"}))

    yield start
    for process in started:
        process.kill()
        process.wait()


def test_long_work_redraws_one_line_on_a_terminal_only(endless_query, tmp_path):
    with (tmp_path / "log").open("w") as log:
        endless_query(log)
    screen, terminal = pty.openpty()
    endless_query(terminal)
    shown = b""
    while shown.count(b"\r\x1b[KQuerying...") < 5:
        assert select.select([screen], [], [], TIMEOUT_S)[0]
        shown += os.read(screen, 1000)
    os.close(screen)
    os.close(terminal)
    assert b"\n" not in shown
    assert (tmp_path / "log").read_text() == ""
