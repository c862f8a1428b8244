"""Lines and functions from real binaries, built in the ways that people build them."""

import os
import shutil
import subprocess

import pytest

SOURCE = """\
int cuInit(unsigned flags);
static inline __attribute__((always_inline)) int inner(void) {
  return cuInit(0) + 1;
}
__attribute__((noinline)) int outer(void) __asm__("_ZN3app5outerEv");
int outer(void) {
  return inner() * 2;
}
int main(void) {
  return outer() + cuInit(0) - 2;
}
"""
FRAMES = """SELECT function, line FROM stack_frames WHERE binary LIKE '%/app'
            AND stack_id = (SELECT stack_id FROM calls ORDER BY id) ORDER BY depth, inline_depth LIMIT 3"""
WITH_LINES = [("inner", 3), ("app::outer()", 7), ("main", 10)]


def tool(sim, *command):
    subprocess.run(command, cwd=sim.folder, check=True)


def build(sim, *flags, source=SOURCE, compiler="cc"):
    (sim.folder / "app.c").write_text(source)
    tool(
        sim,
        compiler,
        "-O2",
        "-Wl,--build-id",
        *flags,
        "./app.c",
        sim.driver_dir / "libcuda.so.1",
        "-o",
        "app",
    )
    return sim.folder / "app"


@pytest.mark.parametrize(
    "flags",
    ["-g", "-gdwarf-4", "-g -gz", "-g -no-pie", "-g -flto", "-g -Wl,--build-id=none", "-g -gsplit-dwarf"],
)
def test_inlined_frames_have_their_lines(sim, flags):
    trace = sim.run(build(sim, *flags.split()))
    assert trace.tuples(FRAMES) == WITH_LINES
    assert trace.column("SELECT DISTINCT file FROM calls") == [str(sim.folder / "app.c")]


@pytest.mark.skipif(not shutil.which("clang"), reason="needs clang")
def test_debug_info_without_an_address_table(sim):
    assert sim.run(build(sim, "-g", compiler="clang")).tuples(FRAMES) == WITH_LINES


def test_without_debug_info_there_are_functions_and_offsets(sim):
    trace = sim.run(build(sim))
    assert trace.tuples(FRAMES)[:2] == [("app::outer()", None), ("main", None)]
    assert trace.column("SELECT function FROM calls")[0].startswith("app::outer() at app+0x")


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_debug_link_is_followed(sim, build_id):
    app = build(sim, "-g", f"-Wl,--build-id={build_id}")
    tool(sim, "objcopy", "--only-keep-debug", "app", "app.debug")
    tool(sim, "objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app")
    assert sim.run(app).tuples(FRAMES) == WITH_LINES
    os.rename(app, sim.folder / "kept")
    os.rename(build(sim, "-g", source="\n" + SOURCE), sim.folder / "app.debug")
    os.rename(sim.folder / "kept", app)
    assert set(sim.run(app).tuples(FRAMES)) == {(None, None)}


def test_a_debug_file_is_found_by_build_id(sim):
    app = build(sim, "-g", "-Wl,--build-id=0xabcdef0123456789")
    (sim.folder / "debug/.build-id/ab").mkdir(parents=True)
    tool(sim, "objcopy", "--only-keep-debug", "app", "debug/.build-id/ab/cdef0123456789.debug")
    tool(sim, "strip", "app")
    assert sim.run(app, env={"CUWHY_DEBUG_DIR": sim.folder / "debug"}).tuples(FRAMES) == WITH_LINES


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_rebuilt_binary_gives_no_wrong_line(sim, build_id):
    flags = ["-g", f"-Wl,--build-id={build_id}"]
    app = build(sim, *flags)
    stored, bare = sim.run(app), sim.preload(app)
    before = bare.files[0].read_bytes()
    assert bare.tuples(FRAMES) == WITH_LINES
    assert bare.files[0].read_bytes() == before
    build(sim, *flags, source="\n\n" + SOURCE)
    later = app.stat().st_mtime + 60
    os.utime(app, (later, later))
    assert set(bare.tuples(FRAMES)) == {(None, None)}
    assert stored.tuples(FRAMES) == WITH_LINES


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_lambda_is_named_after_its_function(sim, level):
    source = """extern "C" int cuInit(unsigned);
                struct Functor { int operator()() { return cuInit(0) + 1; } };
                int main() { return [] { return [] { return cuInit(0) + 1; }(); }() - Functor()(); }"""
    (sim.folder / "app.cpp").write_text(source)
    tool(sim, "c++", "-g", level, "app.cpp", sim.driver_dir / "libcuda.so.1", "-o", "app")
    functions = sim.run(sim.folder / "app").column("SELECT function FROM calls")
    assert sorted(functions) == ["Functor::operator()()", "lambda in main"]
