"""The reports on programs that use public libraries hold what real/programs.tsv says."""

import re

import pytest
from support import labels
from support.gpu import PYTHON, has_package, run

PROGRAMS = labels.real_programs()
CACHES = ("TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR", "CUPY_CACHE_DIR", "CUDA_CACHE_PATH")
PRINT_RELEASE = "import importlib.metadata, sys; print(importlib.metadata.version(sys.argv[1]))"


def require_packages(source, releases):
    for package in re.findall(r"^(?:import|from) (\w+)", source.read_text(), re.MULTILINE):
        if not has_package(package):
            pytest.skip(f"{PYTHON} has no {package}")
    for release in releases:
        package, version = release.split("==")
        if run([PYTHON, "-c", PRINT_RELEASE, package]).stdout.strip() != version:
            pytest.skip(f"{PYTHON} has no {release}")


@pytest.mark.parametrize("name", PROGRAMS)
def test_steps_cause_line_and_fix(gpu, monkeypatch, tmp_path, name):
    program = PROGRAMS[name]
    source = labels.REAL / program["file"]
    require_packages(source, (program["slow"] or "").split())
    for cache in CACHES:
        monkeypatch.setenv(cache, str(tmp_path / cache))
    monkeypatch.delenv("JAX_COMPILATION_CACHE_DIR", raising=False)
    trace = gpu.trace([PYTHON, source])
    assert trace.returncode == 0, trace.stderr

    report = trace.report()
    assert report["losses"] == []
    assert labels.accusations(report) == []
    labels.check_steps(report["loop"], *map(int, program["steps"].split("|")))
    if name not in labels.UNEXPLAINED_PROGRAMS:
        labels.check_explained(report["loop"])
    if program["finds"]:
        finding = labels.expected_finding(program, report, labels.blamed_lines(source))
        labels.check_fix(program, finding)
        if program["where"]:
            labels.check_maintainers_line(program, finding)
