"""Watch mode and --keep, with the real driver."""

import os
import signal
import time

import pytest
from support.gpu import PROGRAMS
from support.sim import MB, line_of

pytestmark = pytest.mark.soak


@pytest.mark.parametrize(("kind", "framework"), [("graphs", "torch"), ("threads", "torch"), ("jax", "jax")])
def test_a_program_survives_a_hundred_windows(gpu, kind, framework):
    command = [*gpu.command(PROGRAMS / "many_windows.py", needs=[framework]), kind, "70"]
    trace = gpu.trace(command, "--mode", "watch", "--every", "0.01")
    assert (trace.returncode, trace.stdout) == (0, "done\n"), trace.stderr
    assert trace.count("windows") >= 100
    assert trace.value("SELECT count(work_id) - count(DISTINCT work_id) FROM call_log") == 0
    assert trace.rows("SELECT * FROM losses") == []
    assert trace.count("kernels WHERE NOT in_graph AND end_ns IS NULL") <= trace.count("kernels") / 1000


def test_a_job_that_slows_down_and_is_killed_is_told_when_and_why(gpu):
    program = PROGRAMS / "slows_down.py"
    with gpu.start([*gpu.command(program), "60"], "--keep", "50M") as job:
        job.wait_for("running")
        time.sleep(70)
        assert sum(path.stat().st_size for path in job.trace.path.iterdir()) <= 50 * MB
        os.killpg(job.process.pid, signal.SIGKILL)
        history = job.finish(None).report()["history"]
    slowdown = history["slowdown"]
    assert history["run_s"] - slowdown["since_s"] == pytest.approx(10, abs=1)  # start-up takes any time
    assert slowdown["changes"][0]["location"]["line"] == line_of(program, "slow")
