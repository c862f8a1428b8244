"""The installed wheel's Python layer, and its Jupyter kernel, on the simulated driver."""

import contextlib
import html
import json

import pytest

pytestmark = pytest.mark.integration

SET_UP = """\
import ctypes
cuda = ctypes.CDLL("libcuda.so.1")
context, memory, size = ctypes.c_void_p(), ctypes.c_uint64(), ctypes.c_size_t(64 << 20)
cuda.cuInit(0)
cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
cuda.cuCtxSetCurrent(context)
"""
CHURN = """\
for _ in range(300):
    cuda.cuMemAlloc_v2(ctypes.byref(memory), size); cuda.cuMemFree_v2(memory)
"""
HEALTHY = """\
cuda.cuMemAlloc_v2(ctypes.byref(memory), size)
cuda.cuMemsetD8_v2(memory, 0, size)
cuda.cuCtxSynchronize()
"""


@pytest.fixture
def python(sim, installed):
    return lambda *words, **settings: sim.untraced(installed / "bin/python", *words, **settings)


def test_a_script_is_recorded_and_read_back(python, tmp_path):
    (tmp_path / "churn.py").write_text(SET_UP + CHURN)
    assert "allocation-churn" in python("-m", "cuwhy", "-o", "trace", "--", "churn.py").stderr
    reader = """
import cuwhy, json, pandas
trace = cuwhy.open("trace")
finding = trace.findings[0]
table = pandas.DataFrame(trace.sql("SELECT bytes FROM allocations"))
print(json.dumps([finding.rule, finding.location.file, finding.location.line, int(table["bytes"].sum())]))
"""
    line = len(SET_UP.splitlines()) + 2
    expected = ["allocation-churn", str(tmp_path / "churn.py"), line, 300 * (64 << 20)]
    assert json.loads(python("-c", reader).stdout) == expected


def test_a_script_keeps_its_arguments_output_and_status(python, tmp_path):
    (tmp_path / "echo.py").write_text("import sys; print(sys.argv[1:]); sys.exit(7)")
    assert python("-m", "cuwhy", "echo.py", "-q", "--", "x", status=7).stdout == "['-q', '--', 'x']\n"


@pytest.mark.parametrize("words", [[], ["-q", "script.py"], ["-q", "--"]])
def test_a_bad_command_line_gets_one_line(python, words):
    assert len(python("-m", "cuwhy", *words, status=2).stderr.splitlines()) == 1


def test_bad_input_raises_with_the_cause(python, sim):
    opening = "import cuwhy, sys; cuwhy.open(sys.argv[1]).sql('SELECT nonsense FROM kernels')"
    for trace, cause in [("absent.db", "absent.db"), (sim.run("basic").path, "nonsense")]:
        last_line = python("-c", opening, trace, status=1).stderr.splitlines()[-1]
        assert "CuwhyError" in last_line
        assert cause in last_line


@contextlib.contextmanager
def notebook(sim, kernel_name):
    """Yields a function that runs a cell in a real kernel, and returns its output by media type."""
    from jupyter_client.manager import start_new_kernel

    env = sim.environment({"TMPDIR": sim.folder})
    manager, client = start_new_kernel(kernel_name=kernel_name, env=env, cwd=sim.folder, startup_timeout=120)

    def run_cell(source):
        output = {"stream": ""}

        def collect(message):
            output.update(message["content"].get("data", {}))
            output["stream"] += message["content"].get("text", "") + message["content"].get("evalue", "")

        client.execute_interactive(source, output_hook=collect, timeout=120)
        return output

    try:
        yield run_cell
    finally:
        client.stop_channels()
        manager.shutdown_kernel()


@pytest.fixture
def jupyter_data(tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "jupyter"))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))


@pytest.fixture
def run_cell(sim, installed, jupyter_data):
    assert "%%cuwhy" in sim.untraced(installed / "bin/cuwhy", "kernel", "install").stdout
    with notebook(sim, "cuwhy") as run:
        yield run


def test_the_magic_reports_on_its_own_cell_with_its_lines(run_cell):
    assert "no CUDA call" in run_cell("%%cuwhy\nanswer = 42")["stream"]
    assert run_cell("answer")["text/plain"] == "42"
    run_cell(SET_UP + CHURN)

    faulty = run_cell("%%cuwhy\n\n" + CHURN)
    assert "allocation-churn" in faulty["text/plain"]
    assert "cell-4.py:4" in faulty["text/plain"]
    assert "cuMemFree_v2(memory" in html.unescape(faulty["text/html"])
    assert '"changed":true' not in html.unescape(faulty["text/html"])

    assert "text/html" in run_cell("%%cuwhy\n" + HEALTHY)
    assert run_cell("Out[max(Out)].findings")["text/plain"] == "[]"


LAUNCHER = """\
module, kernel = ctypes.c_void_p(), ctypes.c_void_p()
cuda.cuModuleLoadData(ctypes.byref(module), b"\\x7fELF\\x02\\x01".ljust(64, b"\\0"))
cuda.cuModuleGetFunction(ctypes.byref(kernel), module, b"step")
ns = ctypes.c_long(50_000_000)
arguments = (ctypes.c_void_p * 1)(ctypes.addressof(ns))
"""
LAUNCH = """\
def launch(count):
    for _ in range(count):
        cuda.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, arguments, None)
"""


def test_a_cells_result_is_of_that_cell_alone_and_stays_so(run_cell):
    run_cell(SET_UP + LAUNCHER + "cuda.cuMemAlloc_v2(ctypes.byref(memory), ctypes.c_size_t(1 << 50))")
    run_cell(LAUNCH)
    run_cell("%%cuwhy\nlaunch(3)")
    text = run_cell("%%cuwhy\nlaunch(10)")["text/plain"]
    assert text.startswith("cell-4.py")
    assert "cell-2.py:3 in launch" in text
    assert "python YOUR_SCRIPT.py" in text
    assert not any(part in text for part in ("ipykernel", "still running", "CUDA error"))

    look = "print(Out[4].sql('SELECT count(*) AS n FROM kernels'), Out[4].text(), hash(Out[4].html()))"
    before = run_cell(look)["stream"]
    assert before.startswith("[{'n': 10}]")
    run_cell("%%cuwhy\nlaunch(5)")
    assert run_cell(look)["stream"] == before


def test_a_cell_that_starts_cuda_is_reported_after_one_that_failed(run_cell):
    assert "division by zero" in run_cell("%%cuwhy\n1 / 0")["stream"]
    assert "allocation-churn" in run_cell("%%cuwhy\n" + SET_UP + CHURN)["text/plain"]


def test_another_kernel_is_told_what_to_do(sim, python, jupyter_data):
    python("-m", "ipykernel", "install", "--user", "--name", "plain")
    with notebook(sim, "plain") as run:
        run("import cuwhy")
        assert "cuwhy kernel install" in run("%%cuwhy\npass")["stream"]


def test_the_kernel_needs_the_package(cuwhy):
    refused = cuwhy("kernel", "install", "--python", "/usr/bin/python3")
    assert refused.returncode == 2
    assert refused.stderr == "cuwhy: the kernel needs the cuwhy wheel installed in /usr/bin/python3\n"
