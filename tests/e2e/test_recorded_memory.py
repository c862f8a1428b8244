"""Who holds the memory, on GPU recordings of the programs in tests/gpu/programs/."""

import pytest
from support.gpu_work import check_leak, check_too_large, entry


@pytest.mark.parametrize("variant", ["pool", "tensors", "ran_out"])
def test_kept_losses_are_told_their_line(stored, variant):
    report = stored("programs/kept_losses").reports[variant]
    check_leak(report, "kept_losses.py", 11)
    assert ("--tensors" in entry(report, "leak")["summary"]) == (variant == "pool")


@pytest.mark.parametrize(("name", "variant"), [("leak", "short"), ("kept_losses", "tensors")])
def test_a_short_run_foretells_the_step_that_runs_out(stored, name, variant):
    reports = stored(f"programs/{name}").reports
    foretold, actual = (entry(reports[each], "leak")["evidence"] for each in (variant, "ran_out"))
    assert foretold["runs_out_in_step"] == pytest.approx(actual["runs_out_in_step"], rel=0.01)


def test_the_leak_that_a_program_died_of_comes_first(stored):
    report = stored("programs/leak").reports["ran_out"]
    check_leak(report, "leak.cu", 15)
    assert [found["rule"] for found in report["findings"]] == ["memory-use", "allocation-churn"]
    assert report["conclusion"].startswith("It ran out of GPU memory.")


def test_expandable_segments_are_not_taken_for_other_processes(stored):
    check_too_large(stored("programs/too_large").report, 9)


def test_a_part_of_the_run_has_its_own_peak(stored):
    recording = stored("programs/kept_losses")
    trace, whole = recording.traces["tensors"], recording.reports["tensors"]
    middle = (whole["loop"]["start_s"] + whole["memory"]["peak_at_s"]) / 2
    part = trace.report("--to", str(middle))["memory"]
    assert part["peak_at_s"] <= middle and part["peak_bytes"] < whole["memory"]["peak_bytes"]


def test_memory_that_jax_takes_at_its_start_gets_only_a_line(stored):
    text = " ".join(stored("real/flax_train").trace.text().split())
    assert "A framework's pool grew most" in text and "at its peak" not in text
