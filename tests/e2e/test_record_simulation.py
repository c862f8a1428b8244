"""The simulated driver waits where the real one does, and lacks what an old one lacks."""

from support.sim import MS

ARGUMENTS_CUT = 1 << 3


def test_calls_block_as_on_a_gpu(sim):
    assert dict(map(str.split, sim.untraced("blocking", "calls").stdout.splitlines())) == {
        "host-to-host": "blocks",
        "pinned-memset": "blocks",
        "device-memset": "returns",
        "pool-free": "returns",
        "free": "blocks",
    }


def test_a_peer_copy_is_serialized_with_the_other_device(sim):
    trace = sim.run("blocking", "peer_copy", env={"SIM_DEVICES": 2})
    (_, first_end), (second_start, _) = trace.tuples("SELECT start_ns, end_ns FROM kernels ORDER BY call_id")
    assert second_start > first_end
    assert trace.value("SELECT end_ns FROM copies") > first_end - 20 * MS


def test_an_old_driver_gives_names_but_no_arguments(sim):
    trace = sim.run("basic", mode="events", env={"SIM_DRIVER_VERSION": 12020})
    assert trace.column("SELECT DISTINCT parameter_sizes FROM kernel_functions") == [None]
    assert trace.count(f"enqueued WHERE kind = 'launch' AND flags & {ARGUMENTS_CUT}") == 10
    assert trace.count("kernels WHERE name LIKE '%(long%'") == 10
