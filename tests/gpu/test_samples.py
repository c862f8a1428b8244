"""Each sample's cause, line and saving are found, and its fixed twin has no finding."""

import re
import statistics

import pytest
from support.gpu import PROGRAMS, ROOT, each, listed_programs, printed, run
from support.labels import blamed_lines, is_of, judged_findings, place_of, saving_tolerance
from support.sim import line_of

SAMPLES = listed_programs(ROOT / "samples/cases.tsv")
FAULTY = [sample for sample in SAMPLES if sample["rule"] != "none"]
NOTED = [sample for sample in SAMPLES if "; note: " in sample["source"].read_text()]
FOUND_BY_EVENTS = ("callback-serialization", "allocation-churn", "slow-jit")
FOUND_BY_LIGHT = (*FOUND_BY_EVENTS, "queue-backpressure")
EMPTY_CALLBACKS = ("callback_per_item.cu", "graph_host_counter.cu")


def findings(gpu, sample, variant, mode="full"):
    trace = gpu.trace([*gpu.command(sample["source"], sample["flags"]), variant], "--mode", mode)
    assert trace.returncode == 0, trace.stderr
    report = trace.report()
    assert report["losses"] == []
    return judged_findings(sample, report)


def blamed_places(sample):
    return [(sample["file"], line) for line in blamed_lines(sample["source"])]


def blamed_finding(sample, found):
    """A fault that costs time must head the list."""
    candidates = found[:1] if sample["saves_time"] == "yes" else found
    matches = [finding for finding in candidates if is_of(finding, sample["rule"])]
    assert matches, [finding["summary"] for finding in found]
    assert place_of(matches[0]["location"]) in blamed_places(sample)
    return matches[0]


def is_for_light(sample):
    """Callbacks with empty bodies cost only the delays around them, which take GPU times to see."""
    return sample["rule"] in FOUND_BY_LIGHT and sample["file"] not in EMPTY_CALLBACKS


def measured_saving(gpu, sample):
    command = gpu.command(sample["source"], sample["flags"])
    rounds = 1 if sample["source"].suffix == ".py" else 3
    return statistics.median(
        printed("seconds", run([*command, "slow"])) - printed("seconds", run([*command, "fixed"]))
        for _ in range(rounds)
    )


@each("sample", FAULTY)
def test_cause_line_and_saving(gpu, sample):
    finding = blamed_finding(sample, findings(gpu, sample, "slow"))
    if sample["saves_time"] == "yes":
        assert finding["recoverable_s"] == pytest.approx(
            measured_saving(gpu, sample), rel=saving_tolerance(sample)
        )


@each("sample", [sample for sample in FAULTY if sample["rule"] in FOUND_BY_EVENTS])
def test_events_find_the_same_cause(gpu, sample):
    assert blamed_finding(sample, findings(gpu, sample, "slow", "events"))


@each("sample", [sample for sample in FAULTY if is_for_light(sample)])
def test_light_finds_the_same_cause(gpu, sample):
    assert blamed_finding(sample, findings(gpu, sample, "slow", "light"))


@each("sample", NOTED)
def test_what_loses_nothing_is_only_a_note(gpu, sample):
    (rule,) = re.findall(r"; note: (\S+)", sample["source"].read_text())
    trace = gpu.trace([*gpu.command(sample["source"], sample["flags"]), "slow"])
    assert trace.returncode == 0, trace.stderr
    report = trace.report()
    assert report["findings"] == []
    (note,) = [note for note in report["notes"] if is_of(note, rule)]
    assert place_of(note["location"]) in blamed_places(sample)


@pytest.mark.parametrize(("options", "listed_in"), [([], "notes"), (["--graph-nodes"], "findings")])
def test_a_race_inside_a_graph_is_a_note_until_node_times_show_it(gpu, options, listed_in):
    source = PROGRAMS / "race_inside_graph.cu"
    slow, fixed = (gpu.trace([*gpu.command(source), twin], *options).report() for twin in ("slow", "fixed"))
    (race,) = [entry for entry in slow[listed_in] if entry["rule"] == "missing-sync"]
    lines = {place["location"]["line"] for place in (race, *race["related"])}
    assert lines >= {line_of(source, "write"), line_of(source, "read")}
    assert "missing-sync" not in [entry["rule"] for entry in fixed["findings"] + fixed["notes"]]


@each("sample", SAMPLES)
def test_fixed_has_no_finding(gpu, sample):
    assert [finding["summary"] for finding in findings(gpu, sample, "fixed")] == []
