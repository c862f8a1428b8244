"""The report names what the host was doing, from the recorder's own samples."""

import pytest
from support.samples import BY_CHANCE, require_native_stacks, run_python
from support.sim import line_of

pytestmark = BY_CHANCE


def idle_findings(trace):
    return {found["cause"]: found for found in trace.report()["findings"] if found["rule"] == "gpu-idle"}


@pytest.mark.parametrize(
    ("scenario", "cause", "mark"),
    [
        ("slow_function", "host-work", "slow"),
        ("garbage_collection", "garbage-collection", "gc"),
        ("gil_holder", "gil", "holder"),
    ],
)
def test_a_python_cause_is_at_its_line(sim, scenario, cause, mark):
    found = idle_findings(run_python(sim, "current", "host_causes.py", scenario))
    assert found[cause]["location"]["line"] == line_of("host_causes.py", mark)
    # A test machine may well be busy.
    assert set(found) <= {cause, "no-core"}
    assert cause not in idle_findings(run_python(sim, "current", "host_causes.py", scenario, "fixed"))


def test_native_host_work_is_at_its_line(sim):
    trace = sim.run("host_causes", "slow_function")
    require_native_stacks(trace)
    assert idle_findings(trace)["host-work"]["location"]["line"] == line_of("host_causes.c", "slow")


def test_a_busy_machine_fails_only_a_check_that_asks_for_it(sim, cuwhy):
    trace = sim.run("host_causes", "busy_machine")
    if "schedstat" in trace.meta("sampling"):
        pytest.skip("this kernel does not count waits for a core")
    assert [found["cause"] for found in trace.report()["findings"]] == ["no-core"]
    assert "through no fault of its own" in trace.report()["verdict"]
    assert cuwhy("check", trace.path).returncode == 0
    assert cuwhy("check", "--rule", "gpu-idle/no-core", trace.path).returncode == 1


def test_the_report_says_what_a_sandbox_forbids(sim):
    trace = sim.preload(
        "host_causes",
        "slow_function",
        env={"SANDBOX": "process_vm_readv"},
        preloads=[sim.program("libraries/sandbox.so")],
    )
    (blind,) = [check for check in trace.report()["not_checked"] if check["rule"] == "host-samples"]
    assert "forbids process_vm_readv" in blind["reason"]
    assert idle_findings(trace)["host-work"]["location"]["line"] == line_of("host_causes.c", "slow-launch")
