"""Allocations, copies and memsets."""

import pytest
from support.sim import MB, MS, US, line_of


@pytest.mark.parametrize("mode", ["full", "light"])
def test_each_kind_of_allocation_has_its_size_line_and_free(sim, mode):
    trace = sim.run("memory", "allocations", mode=mode)
    expected = [
        ("device", "device", 1, True),
        ("pitched", "device", 2, False),
        ("managed", "managed", 3, True),
        ("pinned", "pinned", 4, True),
        ("registered", "registered", 5, True),
        ("default-pool", "pool", 6, True),
        ("own-pool", "pool", 7, True),
        ("mapped", "mapped", 8, True),
        ("mapped", "mapped", 8, True),
    ]
    assert trace.tuples(
        "SELECT line, kind, bytes, freed_ns IS NOT NULL FROM allocations ORDER BY call_id"
    ) == [(line_of("memory.c", mark), kind, size * MB, freed) for mark, kind, size, freed in expected]
    failed = trace.tuples("SELECT name, result, line FROM calls WHERE result != 0")
    assert failed == [("cudaMalloc", 2, line_of("memory.c", "huge"))]


def test_a_pool_has_one_id_however_it_is_named(sim):
    trace = sim.run("memory", "allocations")
    created, threshold, default, own, released = trace.tuples(
        """SELECT object_id, bytes FROM call_log c JOIN apis a ON a.id = c.api_id
           WHERE kind GLOB 'pool-*' OR kind = 'alloc-pool' ORDER BY c.id"""
    )
    assert created[0] == own[0] == released[0] != default[0]
    assert threshold == (default[0], 64 * MB)


def test_copies_know_their_memory_and_size(sim, mode):
    trace = sim.run("memory", "copies", mode=mode)
    columns = "bytes, source_memory, destination_memory, synchronous"
    assert trace.tuples(f"SELECT {columns} FROM copies WHERE end_ns > start_ns ORDER BY call_id") == [
        (1000, "pageable", "device", 1),
        (2000, "pinned", "device", 0),
        (3000, "device", "pinned", 1),
        (4000, "device", "device", 0),
        (5000, "device", "pageable", 0),
        (6000, "pinned", "managed", 1),
        (7000, "device", "device", 0),
        (8000, "pinned", "device", 0),
        (9000, "pageable", "device", 0),
    ]
    device, _, pinned = trace.column("SELECT address FROM allocations ORDER BY call_id LIMIT 3")
    assert trace.tuples("SELECT source, destination FROM copies WHERE bytes = 2000") == [(pinned + 8, device)]


def test_pitched_and_batched_work_has_its_extent(sim, mode):
    trace = sim.run("memory", "shapes", mode=mode)
    work = """SELECT kind, bytes, row_bytes, row_count, destination_pitch FROM enqueued e
              LEFT JOIN pitches p ON p.id = e.detail_id WHERE end_ns > start_ns ORDER BY call_id"""
    assert trace.tuples(work) == [
        ("copy", 1000, 100, 10, 256),
        ("copy", 3000, 100, 30, 256),
        ("copy", 700, None, None, None),
        ("memset", 10, None, None, None),
        ("memset", 20, None, None, None),
        ("memset", 40, None, None, None),
        ("memset", 200, 40, 5, 256),
    ]
    _, destination = trace.column("SELECT address FROM allocations ORDER BY call_id")
    assert trace.value("SELECT destination FROM copies WHERE bytes = 1000") == destination + 2 * 256 + 8


def test_events_time_the_copies_that_may_go_between_devices(sim):
    trace = sim.run("memory", "between_devices", env={"SIM_DEVICES": 2})
    copies = trace.tuples("SELECT duration_ns, work_id % 2 FROM enqueued ORDER BY call_id")
    assert [by_events for _, by_events in copies] == [1] * 8 + [0]
    for number, (duration_ns, _) in enumerate(copies, 1):
        assert duration_ns > number * MS - 10 * US
    assert trace.count("gpu_times") == 9
    assert trace.column("SELECT source FROM gpu_sources") == ["cupti"]
    assert trace.rows("SELECT * FROM losses") == []


def test_arrays_are_allocations_and_sides_of_copies(sim):
    trace = sim.run("memory", "arrays")
    assert trace.column("SELECT bytes FROM allocations WHERE freed_ns > 0") == [100 * 10 * 2 * 4]
    copies = trace.tuples("SELECT bytes, source_memory, destination_memory FROM copies ORDER BY call_id")
    assert copies == [(300, "pinned", "array"), (400, "array", "pinned")]


def test_prefetches_and_stream_values_have_their_addresses(sim):
    trace = sim.run("memory", "hints_and_values")
    calls = """SELECT kind, address - (SELECT address FROM allocations) FROM call_log c
               JOIN apis a ON a.id = api_id WHERE address ORDER BY c.id"""
    assert trace.tuples(calls)[1:] == [("prefetch", 0), ("stream-write", 8), ("stream-wait-value", 16)]
