"""`cuwhy export`."""

import json

import pytest
from support.loops import EVERY_STATE, write_loop
from support.sim import MS, Trace, line_of
from support.traces import with_hostile_names

GPU_BOUND = ("verdicts", "gpu_bound")


def events(trace, *options):
    return json.loads(trace.cuwhy("export", "--format", "chrome", *options, trace.path))["traceEvents"]


def having(all_events, **wanted):
    return [event for event in all_events if wanted.items() <= event.items()]


def test_each_kernel_has_an_arrow_from_its_launch(recorded):
    exported = events(recorded(*GPU_BOUND))
    kernels = having(exported, cat="kernel")
    assert len(kernels) == 40
    assert (kernels[0]["name"], kernels[0]["dur"]) == ("produce(long, float*)", pytest.approx(30_000, abs=5))
    for kernel in kernels:
        arrow = kernel["args"]["correlation"]
        assert having(exported, ph="f", id=arrow, pid=kernel["pid"], tid=kernel["tid"], ts=kernel["ts"])
        (start,) = having(exported, ph="s", id=arrow)
        (launch,) = having(exported, ph="X", name="cudaLaunchKernel", tid=start["tid"], ts=start["ts"])
        if kernel["name"].startswith("produce"):
            assert launch["args"]["line"] == f"verdicts.c:{line_of('verdicts.c', 'costliest')} in gpu_bound"


def test_streams_threads_callbacks_and_findings_have_tracks(recorded):
    exported = events(recorded("host_faults", "long_callbacks", "slow"))
    named = {(event["pid"], event["tid"]) for event in having(exported, name="thread_name")}
    assert {(event["pid"], event["tid"]) for event in having(exported, ph="X")} <= named
    assert len({kernel["tid"] for kernel in having(exported, cat="kernel")}) == 4
    assert len(having(exported, cat="callback")) == 24
    finding = having(exported, name="Finding 1: callback-serialization")
    assert len(having(finding, ph="b")) == len(having(finding, ph="e")) > 0


def test_steps_and_samples_have_tracks_of_their_own(sim, tmp_path):
    trace = Trace(sim, write_loop(tmp_path / "a.db", 20, host_ns=8 * MS, samples=EVERY_STATE))
    exported = events(trace)
    tracks = {event["tid"]: event["args"]["name"] for event in having(exported, name="thread_name")}
    steps = having(exported, cat="step")
    assert [step["name"] for step in steps] == [f"step {number}" for number in range(1, 21)]
    assert (tracks[steps[4]["tid"]], steps[4]["dur"]) == ("steps", 18_012)
    assert steps[4]["args"] == {
        "loop": 0,
        "step": 5,
        "launches": 2,
        "gpu_busy_us": 10_000,
        "line": "train.py:20 in train",
    }
    samples = having(exported, cat="host_sample")
    assert {tracks[sample["tid"]] for sample in samples} == {"samples of python (tid 100)"}
    assert [sample["name"] for sample in samples] == 20 * [
        "decode data.py:8",
        "garbage collector",
        "waits for the GIL, held at log.py:4",
        "runnable without a core",
    ]
    assert samples[1]["args"]["stack"] == ["<module> train.py:30", "train train.py:19", "decode data.py:8"]
    part = events(trace, "--from", "0.2", "--to", "0.21")
    assert [step["args"]["step"] for step in having(part, cat="step")] == [6, 7]
    assert 0 < len(having(part, cat="host_sample")) < 4


def test_names_and_ranges_stay_text(recorded, tmp_path):
    exported = events(with_hostile_names(recorded(*GPU_BOUND), tmp_path / "t"))
    assert having(exported, cat="user_annotation")[0]["name"].startswith("</script>")


@pytest.mark.parametrize("options", [("--format", "svg"), ("-o", "/dev/full")])
def test_failures_get_one_line(recorded, cuwhy, options):
    done = cuwhy("export", *options, recorded(*GPU_BOUND).path)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)


@pytest.mark.integration
@pytest.mark.filterwarnings("ignore:::hta")
def test_holistic_trace_analysis_reads_it(recorded, tmp_path):
    hta = pytest.importorskip("hta.trace_analysis")
    trace = recorded(*GPU_BOUND)
    trace.cuwhy("export", "-o", tmp_path / "timeline.json", trace.path)
    analysis = hta.TraceAnalysis(trace_dir=str(tmp_path))
    (rank,) = analysis.get_temporal_breakdown(visualize=False).to_dict("records")
    assert rank["compute_time(us)"] == pytest.approx(trace.report()["gpu_busy_s"] * 1e6, rel=0.001)
    assert len(analysis.get_cuda_kernel_launch_stats(visualize=False)[0]) == 40
