"""Before and after: `cuwhy diff` and `cuwhy check`."""

import json
import os

import pytest
from support.traces import edited, with_hostile_names
from support.written import WrittenTrace

SLOW = ("host_faults", "pinned_churn", "slow")
FIXED = ("host_faults", "pinned_churn", "fixed")


@pytest.fixture
def slow(recorded):
    return recorded(*SLOW)


@pytest.fixture
def fixed(recorded):
    return recorded(*FIXED)


def diff(before, after, *options):
    return before.cuwhy("diff", *options, before.path, after.path)


def test_diff_sets_the_prediction_beside_what_the_fix_achieved(slow, fixed):
    result = json.loads(diff(slow, fixed, "--json"))
    assert [(row["change"], row["before"]["rule"]) for row in result["findings"]] == [
        ("fixed", "allocation-churn")
    ]
    assert result["predicted_saving_s"] == pytest.approx(slow.report()["recoverable_s"])
    assert result["achieved_saving_s"] == pytest.approx(slow.report()["wall_s"] - fixed.report()["wall_s"])
    (frees,) = [row for row in result["apis"] if row["before"] and row["before"]["name"] == "cudaFreeHost"]
    assert (frees["before"]["count"], frees["after"]) == (40, None)
    assert "Predicted saving: " in diff(slow, fixed)
    assert "| new |" in diff(fixed, slow, "--markdown")


def test_diff_survives_shifted_lines_and_names_the_set_up(slow, tmp_path):
    moved = edited(
        slow,
        tmp_path / "t",
        "UPDATE frame_symbols SET line = line + 2, file = '/other' || file WHERE file LIKE '%host_faults.c'",
        "UPDATE devices SET name = 'Other GPU'",
        "REPLACE INTO meta VALUES ('env.CUDA_LAUNCH_BLOCKING', '1'), ('driver_version', 12040)",
    )
    result = json.loads(diff(slow, moved, "--json"))
    assert [row["change"] for row in result["findings"]] == ["same"]
    assert {
        row["after"]["location"]["line"] - row["before"]["location"]["line"] for row in result["lines"]
    } <= {0, 2}
    assert {row["change_s"] for row in result["lines"]} == {0}
    setup = {row["name"]: row["after"] for row in result["setup"]}
    assert setup == {"GPU": ["Other GPU"], "driver": ["CUDA 12.4"], "CUDA_LAUNCH_BLOCKING": ["1"]}


def test_diff_keeps_names_as_text(slow, tmp_path):
    text = diff(slow, with_hostile_names(slow, tmp_path / "t"), "--all")
    assert "onerror" in text
    assert all(line.isprintable() for line in text.split("\n"))


@pytest.mark.integration
def test_diff_names_a_new_nvrtc_beside_the_compile_time(sim):
    libraries = [os.environ.get(f"CUWHY_TEST_NVRTC_12_{minor}", "") for minor in (1, 2)]
    if not all(map(os.path.exists, libraries)):
        pytest.skip("needs NVRTC 12.1 and 12.2")
    before, after = (sim.run("header_probing", library) for library in libraries)
    (line,) = [line for line in diff(before, after).splitlines() if line.startswith("Compile time went from")]
    assert "NVRTC from 12.1 to 12.2" in line


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ((), 1),
        (("--rule", "missing-sync,slow-jit"), 0),
        (("--rule", "slow-jit", "--rule", "Allocation_Churn"), 1),
        (("--max-recoverable", "99%"), 0),
        (("--max-recoverable", "1"), 1),
        (("--rule", "no-such"), 2),
        (("--rule", "allocation-churn/No_Pool"), 1),
        (("--rule", "allocation-churn/pool-releases,gpu-idle/no-core"), 0),
        (("--rule", "gpu-idle/no-cor"), 2),
        (("--rule", "gpu-idle/"), 2),
        (("--max-recoverable", "much"), 2),
        (("--suppressions", "absent.txt"), 2),
    ],
)
def test_check_exit_status(cuwhy, slow, options, status):
    assert cuwhy("check", *options, slow.path).returncode == status


def test_check_against_a_trace_or_a_saved_report(cuwhy, slow, fixed, tmp_path):
    (tmp_path / "fixed.json").write_text(fixed.text("--json"))
    assert cuwhy("check", fixed.path).returncode == 0
    assert cuwhy("check", "--baseline", slow.path, slow.path).returncode == 0
    done = cuwhy("check", "--markdown", "--baseline", tmp_path / "fixed.json", slow.path)
    assert done.returncode == 1
    assert done.stdout.startswith("**cuwhy check failed.**")
    assert " is new." in done.stdout


def test_check_accepts_suppressed_findings_and_names_stale_lines(cuwhy, slow, tmp_path):
    file = tmp_path / "accepted.txt"
    file.write_text("# Known\r\n Allocation-Churn  host_faults.c in pinned_churn \r\nslow-jit\r\n", "utf-16")
    done = cuwhy("check", "--suppressions", file, slow.path)
    assert done.returncode == 0
    assert "1 finding is accepted" in done.stdout
    assert "accepted.txt:3 matches no finding" in done.stdout


def test_check_fails_without_evidence(cuwhy, sim):
    unused = cuwhy("check", sim.run("true").path)
    assert (unused.returncode, unused.stdout.count("true never used CUDA")) == (1, 1)
    assert cuwhy("check", sim.run("verdicts", "only_starts").path).returncode == 1
    assert cuwhy("check", sim.run("endings", "crash", "abort", status=None).path).returncode == 1
    light = sim.run(*FIXED, mode="light")
    done = cuwhy("check", "--rule", "missing-sync", light.path)
    assert done.returncode == 1
    assert "missing-sync could not be checked" in done.stdout


@pytest.mark.parametrize(
    ("part", "status"),
    [
        (("--to", "0.5"), 1),
        (("--range", "set-up"), 1),
        (("--from", "2.5"), 1),
        (("--from", "0.9", "--to", "1.1"), 0),
        (("--from", "1.2", "--to", "1.4"), 0),
    ],
)
def test_check_fails_on_a_part_without_work(cuwhy, tmp_path, part, status):
    second = 10**9
    with WrittenTrace(tmp_path / "a.db") as trace:
        trace.call("alloc-device", 1)
        trace.range("set-up", 1, second // 2)
        trace.kernel("step", second, gpu=(second + 1000, second))
        trace.call("free-device", 3 * second)
    done = cuwhy("check", "--rule", "slow-jit", *part, tmp_path)
    assert (done.returncode, done.stdout.count("no CUDA work")) == (status, status)


def test_diff_of_equal_runs_claims_no_change(cuwhy, slow):
    assert ": no real change." in cuwhy("diff", slow.path, slow.path).stdout
