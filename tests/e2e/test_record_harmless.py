"""Under cuwhy a program behaves as it does without it, and is still recorded."""

import json
import os
import shutil

import pytest
from support.sim import eventually, line_of

TIMED_KERNELS = "SELECT count(end_ns) FROM kernels GROUP BY process ORDER BY 1"
KERNELS = "SELECT count(*) FROM kernels GROUP BY process ORDER BY 1"


def run_both_ways(sim, *command, **settings):
    plain = sim.untraced(*command, **settings)
    trace = sim.run(*command, **settings)
    assert (trace.stdout, trace.stderr) == (plain.stdout, plain.stderr)
    return trace


@pytest.mark.parametrize(
    ("scenario", "kernels_by_process"),
    [
        ("fork_before", [5, 10]),
        ("fork_after", [5, 20]),
        ("fork_while_launching", [2000]),
        ("failed_exec", [10]),
        ("descriptors", [4020]),
        ("surroundings", [10]),
        ("keeps_errno", [5]),
        ("blocked_signal", [5]),
        ("exit_handlers", [10]),
        ("reset", [60]),
    ],
)
def test_the_program_is_unchanged_and_every_kernel_is_timed(sim, mode, scenario, kernels_by_process):
    trace = run_both_ways(sim, "process", scenario, mode=mode)
    assert trace.column(TIMED_KERNELS) == trace.column(KERNELS) == kernels_by_process
    assert trace.column("SELECT ending FROM processes") == ["exit"] * len(kernels_by_process)
    assert trace.rows("SELECT * FROM losses") == []


@pytest.mark.parametrize(("scenario", "kernels"), [("fork_after", 25), ("descriptors", 4020), ("reset", 60)])
def test_light_mode_leaves_the_program_unchanged(sim, scenario, kernels):
    assert run_both_ways(sim, "process", scenario, mode="light").count("kernels") == kernels


def test_a_program_that_replaces_itself_leaves_two_traces(sim, mode):
    trace = run_both_ways(sim, "process", "exec_in_place", mode=mode)
    assert len(trace.files) == 2
    assert trace.count("kernels WHERE end_ns > 0") == 15


def test_a_daemon_without_standard_streams_is_recorded(sim):
    trace = sim.preload("process", "daemonize")
    eventually(lambda: trace.files and trace.column("SELECT ending FROM processes") == ["exit"])
    assert trace.column(TIMED_KERNELS) == [5]


def test_a_relative_output_folder_survives_a_change_of_directory(sim):
    trace = sim.preload("process", "surroundings", env={"CUWHY_OUTPUT": "trace1"})
    assert trace.column(TIMED_KERNELS) == [10]


def test_the_program_may_exit_while_other_threads_launch(sim, mode):
    trace = run_both_ways(sim, "process", "exit_while_launching", mode=mode)
    assert trace.count(f"kernels WHERE line = {line_of('process.c', 'launch')} AND end_ns > 0") == 5


def test_a_reset_ends_the_context_and_its_memory(sim):
    trace = sim.run("process", "reset")
    assert trace.value("SELECT count(DISTINCT context_id) FROM streams") == 3
    assert trace.count("allocations WHERE freed_ns > end_ns") == 3


def test_a_sticky_error_reaches_the_program_and_recording_goes_on(sim, mode):
    trace = run_both_ways(sim, "process", "sticky_error", mode=mode)
    first_error = trace.tuples("SELECT result, line FROM calls WHERE result != 0 ORDER BY id LIMIT 1")
    assert first_error == [(700, line_of("process.c", "first-error"))]
    assert trace.count("kernels") == 11
    assert trace.column("SELECT end_ns > 0 FROM kernels ORDER BY call_id DESC LIMIT 5") == [1] * 5
    assert f"process.c:{first_error[0][1]}" in trace.text()


def test_a_machine_without_a_gpu_is_not_called_healthy(sim):
    trace = sim.run("process", "no_device", env={"SIM_DEVICES": 0}, options=[])
    assert trace.tuples("SELECT kind, result FROM calls") == [("init", 100)]
    assert "healthy" not in trace.stderr
    assert "cudaErrorNoDevice" in trace.stderr


@pytest.mark.unsanitized
@pytest.mark.parametrize("how", ["run", "preload"])
def test_a_program_without_cuda_gets_no_thread_file_or_library(sim, how):
    trace = sim.run("cpu_only", how=how, status=5)
    assert trace.stdout == sim.untraced("cpu_only", status=5).stdout
    assert [file.name for file in trace.path.glob("*")] == (["nothing-recorded.txt"] if how == "run" else [])


@pytest.mark.parametrize("cuwhy_first", [True, False])
def test_another_preload_sees_every_launch(sim, mode, cuwhy_first):
    preloads = [sim.library, sim.program("libraries/counter.so")][:: 1 if cuwhy_first else -1]
    output = sim.folder / "both"
    env = {"CUWHY_OUTPUT": output, "CUWHY_MODE": mode}
    trace = sim.untraced("process", "five", env=env, preloads=preloads, output=output)
    assert trace.stdout == "counted 5 launches\n"
    assert trace.column(TIMED_KERNELS) == [5]


def test_cuwhy_run_keeps_the_preloads_that_it_finds(sim):
    trace = run_both_ways(sim, "process", "five", preloads=[sim.program("libraries/counter.so")])
    assert trace.stdout == "counted 5 launches\n"
    assert trace.column(TIMED_KERNELS) == [5]


def test_python_keeps_its_own_sqlite(sim, mode):
    trace = run_both_ways(sim, "interpreter.py", "own_sqlite", mode=mode)
    launches = "SELECT function, line, count(end_ns) FROM kernels GROUP BY 1, 2"
    assert trace.tuples(launches) == [("launch", line_of("interpreter.py", "launch"), 200)]


def test_python_workers_forked_and_spawned(sim, mode):
    assert run_both_ways(sim, "interpreter.py", "workers", mode=mode).column(TIMED_KERNELS) == [5, 14]


def test_hostile_names_are_stored_as_they_are_and_shown_as_text(sim):
    name = b"=cmd|\"<script>\n\x1b[2J\xff'; DROP TABLE calls"
    trace = sim.run("launches", "named", os.fsdecode(name), options=[])
    assert trace.value("SELECT hex(name) FROM kernels") == name.hex().upper()
    assert "\x1b" not in trace.stderr + trace.text() + trace.cuwhy("sql", trace.path, "SELECT * FROM threads")
    assert "DROP TABLE" in json.dumps(trace.report())


def test_a_huge_name_is_cut_and_marked(sim):
    name = sim.run("launches", "named", "k" * 100_000).value("SELECT name FROM kernels")
    assert len(name) < 20_000
    assert name.startswith("kkk") and name.endswith("[...cut]")


def test_odd_paths_work_for_the_installation_the_program_and_the_trace(sim):
    folder = sim.folder / "a b:c é'?#%"
    for part in ("bin", "lib"):
        shutil.copytree(sim.build_dir / part, folder / part)
    sim.cuwhy = folder / "bin/cuwhy"
    program = shutil.copy(sim.program("basic"), folder / "my program:ü")
    trace = sim.run(program, output=folder / "trace: ß")
    assert trace.count(f"kernels WHERE end_ns > 0 AND line = {line_of('basic.c', 'launch')}") == 10


def test_only_the_documented_variables_are_kept(sim):
    secrets = {"API_TOKEN": "swordfish", "CUDA_LICENSE_KEY": "swordfish", "SLURM_JWT": "swordfish"}
    trace = sim.run("basic", env=secrets | {"CUDA_VISIBLE_DEVICES": "0", "RANK": "3"})
    assert trace.meta("env.CUDA_VISIBLE_DEVICES") == "0"
    assert trace.value("SELECT rank FROM processes") == 3
    for file in trace.path.iterdir():
        assert b"swordfish" not in file.read_bytes()


def test_a_cache_variable_that_the_program_sets_later_is_kept(sim):
    trace = sim.run("interpreter.py", "late_variables", env={"TRITON_CACHE_DIR": "/early"})
    assert trace.meta("env.TRITON_CACHE_DIR") == "/early"
    assert trace.meta("env.JAX_COMPILATION_CACHE_DIR") == "/late"
    assert trace.meta("env.CUDA_LAUNCH_BLOCKING") is None  # the driver has read its own by then
