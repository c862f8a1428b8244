"""The real NVRTC and nvJitLink, and module loads."""

import os
import shutil
from pathlib import Path

import pytest
from support.sim import MB, cuda_lib, cuda_library, line_of


def test_linked_nvrtc_is_recorded_with_source_options_and_result(sim):
    trace = sim.run("compilers", "nvrtc")
    two, three, broken = compiles = trace.rows("SELECT * FROM compiles ORDER BY start_ns")
    assert [(c["name"], c["result"]) for c in compiles] == [("two.cu", 0), ("three.cu", 0), ("broken.cu", 6)]
    assert {(c["compiler"], c["line"]) for c in compiles} == {("nvrtc", line_of("compilers.c", "compile"))}
    assert two["source"] == "__global__ void scale(float *x) { *x *= 2; }"
    assert two["options"].split() == ["--std=c++17", "-DUNUSED=1"]
    assert Path(two["path"]).samefile(cuda_library("nvrtc"))
    assert two["source_hash"] != three["source_hash"]
    assert two["skeleton_hash"] == three["skeleton_hash"] != broken["skeleton_hash"]
    assert "absent.h" in broken["log"]


def test_compiles_are_recorded_without_a_driver(sim):
    trace = sim.run(
        "header_probing", cuda_library("nvrtc"), env={"LD_LIBRARY_PATH": cuda_lib(), "CUWHY_CUPTI": None}
    )
    assert trace.column("SELECT result != 0 FROM compiles ORDER BY start_ns") == [1] * 30 + [0]
    assert trace.column("SELECT input_count FROM compile_log ORDER BY call_id") == list(range(31))


def test_no_sources_keeps_the_text_out_of_the_file(sim):
    trace = sim.run("compilers", "nvrtc", options=["--no-sources"])
    assert trace.tuples("SELECT count(DISTINCT source_hash), count(source) FROM compiles") == [(3, 0)]
    for file in trace.path.iterdir():
        assert b"float *x" not in file.read_bytes()
        assert b"#include" not in file.read_bytes().replace(b"#include file", b"")


def test_a_huge_source_is_cut_and_marked(sim):
    size, source = sim.run("compilers", "huge_source").tuples("SELECT source_bytes, source FROM compiles")[0]
    assert size == MB
    assert len(source) < MB / 2
    assert source.endswith("[...cut]")


@pytest.mark.parametrize("source", ["compilers.c", "compilers.py"])
def test_nvjitlink_is_recorded_linked_or_looked_up(sim, source):
    trace = sim.run(source.removesuffix(".c"), "jit_link", cuda_library("nvJitLink"))
    ptx, link = trace.rows("SELECT * FROM compiles WHERE compiler = 'nvjitlink' ORDER BY start_ns")
    assert (ptx["name"], link["api"]) == ("part.ptx", "nvJitLinkComplete")
    assert ".entry part" in ptx["source"]
    assert (link["result"], link["options"], link["line"]) == (0, "-arch=sm_90", line_of(source, "link"))
    assert Path(link["path"]).samefile(cuda_library("nvJitLink"))
    assert link["version"].startswith("13.")


def test_nvrtc_can_be_unloaded_and_loaded_again(sim):
    trace = sim.run("compilers.py", "reload", cuda_library("nvrtc"))
    assert trace.column("SELECT line FROM compiles") == [line_of("compilers.py", "compile")] * 2


def test_two_copies_of_nvrtc_each_get_their_own_calls(sim, tmp_path):
    libraries = [cuda_library("nvrtc"), shutil.copy(cuda_library("nvrtc"), tmp_path)]
    trace = sim.run("compilers.py", "nvrtc", *libraries, env={"LD_LIBRARY_PATH": libraries[0].parent})
    paths = trace.column("SELECT path FROM compiles ORDER BY start_ns")
    assert [os.path.realpath(path) for path in paths] == [os.path.realpath(path) for path in libraries] * 2
    os.remove(libraries[1])


@pytest.mark.integration
def test_three_versions_of_nvrtc_in_one_process(sim):
    older = [os.environ.get(f"CUWHY_TEST_NVRTC_{version}") for version in ("12_1", "12_2")]
    if not all(older):
        pytest.skip("needs NVRTC 12.1 and 12.2")
    trace = sim.run("compilers.py", "nvrtc", *older, cuda_library("nvrtc"))
    assert trace.stdout.split()[:2] == ["12.1", "12.2"]
    assert trace.column("SELECT version FROM compiles ORDER BY start_ns") == trace.stdout.split()


def test_module_loads_and_the_driver_jit(sim):
    trace = sim.run("compilers", "modules")
    loads = trace.tuples("SELECT result, line FROM calls WHERE kind = 'module-load' ORDER BY id")
    assert [result for result, _ in loads] == [0, 0, 0, 200, 301]
    assert loads[1][1] == line_of("compilers.c", "load-ptx")
    assert trace.count("module_images WHERE kind = 'cubin'") == 1
    ptx = "SELECT count(DISTINCT hash), count(DISTINCT skeleton_hash) FROM module_images WHERE kind = 'ptx'"
    assert trace.tuples(ptx) == [(2, 1)]
    assert trace.count("driver_spans WHERE kind = 'jit-compile'") == 3
    assert trace.column("SELECT compiler FROM compiles") == ["driver-link"] * 2
