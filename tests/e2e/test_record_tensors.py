"""Who holds the memory: tensors inside a pool, the pool, and other processes."""

import subprocess

import pytest
from support.gpu_work import entry
from support.sim import line_of

GIB = 1 << 30
SCRATCH, KEPT = (line_of("tensors.c", mark) for mark in ("scratch", "kept"))


def record(sim, steps, *options, others=0):
    pool = sim.folder / "site-packages/pool.so"
    pool.parent.mkdir(exist_ok=True)
    subprocess.run(["objcopy", "--strip-debug", sim.program("libraries/tensor_pool.so"), pool], check=True)
    return sim.run("tensors", pool, str(steps), options=("-q", *options), env={"SIM_OTHERS_GIB": str(others)})


@pytest.mark.parametrize("options", [(), ("--tensors",), ("--tensors", "--paused"), ("--mode", "light")])
def test_the_allocator_still_reaches_its_own_listener(sim, options):
    assert record(sim, 20, *options).stdout == "20\n"


def test_live_cached_and_others_bytes_need_no_option(sim):
    trace = record(sim, 20, others=7)
    memory = trace.report()["memory"]
    sizes = [memory[f"{key}_bytes"] / GIB for key in ("peak", "pool", "live", "elsewhere")]
    assert sizes == [30, 30, 20, 7]
    assert memory["tensors"] is None and trace.count("tensor_log") == 0
    assert "the other 10 GiB was only cached" in " ".join(trace.text("--all").split())


def test_a_leak_is_at_the_line_whose_tensors_stay_not_the_one_that_grows_the_pool(sim):
    assert entry(record(sim, 20).report(), "leak")["location"]["line"] == SCRATCH
    report = record(sim, 20, "--tensors").report()
    assert entry(report, "leak")["location"]["line"] == KEPT
    holders = [(row["location"]["line"], row["blocks"], row["bytes"]) for row in report["memory"]["tensors"]]
    assert holders == [(KEPT, 19, 19 * GIB), (SCRATCH, 1, GIB)]


def test_a_failed_allocation_has_all_who_hold_the_memory(sim):
    note = entry(record(sim, 100, "--tensors", others=50).report(), "out-of-memory")
    assert "Live tensors took 20 GiB, and 10 GiB was cached" in note["summary"]
    assert "Another 50 GiB" in note["summary"] and "nvidia-smi" in note["fix"]
    assert [place["location"]["line"] for place in note["related"]] == [KEPT]


def test_a_pause_records_no_tensors(sim):
    trace = record(sim, 20, "--tensors", "--paused")
    assert trace.count("tensor_log") == trace.count("memory_levels") == 0


def test_the_allocators_library_may_be_loaded_again(sim):
    pool = sim.program("libraries/tensor_pool.so")
    assert sim.run("shortages", "reloaded_allocator", env={"POOL": pool}).stdout == "done\n"


def test_running_out_before_any_work_is_explained(sim):
    text = " ".join(sim.run("shortages", "before_any_work", env={"SIM_OTHERS_GIB": "70"}).text().split())
    assert "It ran out of GPU memory" in text and "Another 70 GiB" in text


def test_a_leak_is_found_on_any_gpu(sim):
    leak = entry(sim.run("shortages", "on_the_emptier_gpu", env={"SIM_DEVICES": "2"}).report(), "leak")
    assert leak["summary"].startswith("The memory of GPU 1 grows by 256 MiB")
