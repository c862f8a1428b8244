"""Jobs of several ranks, started by the real launchers."""

import contextlib
import functools
import importlib.util
import shutil
import socket
import subprocess
import sys
import time

import pytest
from support.sim import TIMEOUT_S, Trace, line_of

RANKS = 3


def mpirun():
    if not shutil.which("mpirun"):
        pytest.skip("needs Open MPI")
    return ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", RANKS]


def torchrun(ranks=RANKS):
    python = sys.executable if importlib.util.find_spec("torch") else "/usr/bin/python3"
    probe = "import importlib.util, sys; sys.exit(not importlib.util.find_spec('torch'))"
    if not shutil.which(python) or subprocess.run([python, "-c", probe]).returncode:
        pytest.skip("needs PyTorch")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    rendezvous = ["--master_addr=127.0.0.1", f"--master_port={port}", "--monitor_interval=1"]
    # On Python 3.11, PyTorch 1.13 cannot read the defaults of these two.
    streams = ["--redirects=2", "--tee=2"]
    return [
        python,
        "-m",
        "torch.distributed.run",
        *rendezvous,
        *streams,
        f"--nproc_per_node={ranks}",
        "--no_python",
    ]


def under_slurm(sim, scenario):
    """Starts the ranks as srun would."""
    job = {"SLURM_JOB_ID": 7, "SLURM_STEP_ID": 0, "SLURM_NTASKS": RANKS}
    with contextlib.ExitStack() as stack:
        tasks = [
            stack.enter_context(
                sim.start("ranks", scenario, env=job | {"SLURM_PROCID": rank}, output=sim.folder / "job")
            )
            for rank in range(RANKS)
        ]
        return [task.finish() for task in tasks][0]


def assert_one_shared_finding(trace):
    report = trace.report()
    assert sorted(process["rank"] for process in report["processes"]) == list(range(RANKS))
    (finding,) = [finding for finding in report["findings"] if finding["rule"] == "slow-jit"]
    assert finding["location"]["line"] == line_of("ranks.c", "load")
    assert sorted(finding["ranks"]) == list(range(RANKS))
    assert (
        0 < report["recoverable_s"] <= max(process["recoverable_s"] for process in report["processes"]) + 1e-9
    )
    assert report["wall_s"] == max(process["wall_s"] for process in report["processes"])
    assert f"In all {RANKS} ranks" in trace.text()


@pytest.mark.integration
@pytest.mark.parametrize("launcher", [mpirun, torchrun])
def test_a_launcher_inside_cuwhy_run(sim, launcher):
    trace = sim.run(*launcher(), sim.program("ranks"), "all_recompile", options=())
    assert_one_shared_finding(trace)
    assert trace.stderr.count(f"on {RANKS} ranks") == 1


@pytest.mark.integration
@pytest.mark.parametrize("launcher", [mpirun, torchrun])
def test_a_launcher_outside_cuwhy_run(sim, tmp_path, launcher):
    rank = [sim.cuwhy, "run", "-o", tmp_path / "job", "--", sim.program("ranks"), "all_recompile"]
    output = sim.untraced(*launcher(), *rank)
    assert_one_shared_finding(Trace(sim, tmp_path / "job"))
    assert output.stderr.count(f"on {RANKS} ranks") == 1


@pytest.mark.integration
def test_each_nodes_torchrun_inside_its_own_cuwhy_run(sim):
    launcher = [*torchrun(1), f"--nnodes={RANKS}"]
    program = [sim.program("ranks"), "all_recompile"]
    with contextlib.ExitStack() as stack:
        nodes = [
            stack.enter_context(
                sim.start(*launcher, "--node_rank", node, *program, output=sim.folder / "job")
            )
            for node in range(RANKS)
        ]
        traces = [node.finish() for node in nodes]
    assert_one_shared_finding(traces[0])
    assert sum(trace.stderr.count(f"on {RANKS} ranks") for trace in traces) == 1


def test_a_straggler_is_named_with_its_finding(sim):
    trace = under_slurm(sim, "one_recompiles")
    straggler = trace.report()["straggler"]
    assert (straggler["rank"], straggler["cause"]) == (1, "slow-jit")
    assert f"Cause: slow-jit at ranks.c:{line_of('ranks.c', 'load')}" in trace.text()


def test_waiting_for_a_peer_is_no_gpu_work(sim):
    report = under_slurm(sim, "one_has_more_work").report()
    assert (report["straggler"]["rank"], report["straggler"]["cause"]) == (1, "gpu-work")
    busy = {process["rank"]: process["gpu_busy_s"] for process in report["processes"]}
    assert busy[0] < busy[1] / 2


def test_a_job_with_a_straggler_is_not_healthy_and_check_names_it(sim):
    trace = under_slurm(sim, "one_has_more_work")
    assert trace.report()["status"] == "imbalanced"
    assert "Straggler: rank 1" in trace.cuwhy("check", trace.path)


@pytest.mark.parametrize("mode", ["full", "events", "light"])
def test_a_running_job_says_which_rank_a_collective_lacks(sim, mode):
    job = {"SLURM_JOB_ID": 7, "SLURM_STEP_ID": 0, "SLURM_NTASKS": 2}
    start = functools.partial(sim.start, "ranks", "one_never_comes", mode=mode, output=sim.folder / "job")
    with start(env=job | {"SLURM_PROCID": 0}), start(env=job | {"SLURM_PROCID": 1}) as absent:
        trace = absent.finish()
        deadline = time.monotonic() + TIMEOUT_S
        while not (hang := trace.report()["hang"]) and time.monotonic() < deadline:
            time.sleep(0.5)
        assert "Possible hang: Rank 0 waited" in trace.text()
    assert [(row["operation"], row["number"], row["ranks"]) for row in hang["waiting"]] == [
        ("AllReduce", 4, [0])
    ]
    assert [(row["state"], row["ranks"]) for row in hang["absent"]] == [("exited", [1])]


def test_a_missing_rank_is_pointed_out(sim):
    trace = under_slurm(sim, "one_has_more_work")
    trace.files[0].unlink()
    assert f"Only {RANKS - 1} of the job's {RANKS} ranks" in trace.text()


def test_a_parent_with_a_worker_is_no_job_of_ranks(sim):
    report = sim.run("interpreter.py", "workers", env={"SLURM_PROCID": 0, "SLURM_NTASKS": 1}).report()
    assert len(report["processes"]) == 2
    assert report["straggler"] is None
    assert "rank" not in report["verdict"]
