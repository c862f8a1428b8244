"""Kernel launches: how they are reached, what is recorded of them, and their GPU times."""

import struct

import pytest
from support.sim import MS, US, line_of

SCALAR, IN_STRUCT, INDEX_SHIFT = 1 << 52, 1 << 53, 56


@pytest.mark.parametrize("how", ["run", "preload"])
def test_a_small_program_is_recorded_whole(sim, how, mode):
    trace = sim.run("basic", how=how, mode=mode)
    assert (trace.stdout, trace.stderr) == ("callbacks=1\n", "")
    kernels = trace.tuples("SELECT name, line, function FROM kernels")
    assert kernels == [("produce(long, float*)", line_of("basic.c", "launch"), "main")] * 10
    for view, count in {"kernels": 10, "copies": 2, "graph_launches": 2, "callbacks": 1}.items():
        assert trace.count(f"{view} WHERE end_ns > start_ns AND stack_id > 0") == count
    assert trace.column("SELECT source FROM gpu_sources") == ["cupti" if mode == "full" else "events"]
    assert trace.tuples("SELECT mode, ending FROM processes") == [(mode, "exit")]
    assert trace.rows("SELECT * FROM losses") == []


def test_cupti_times_are_exact_and_on_the_clock_of_the_calls(sim):
    trace = sim.run("basic")
    assert trace.column("SELECT duration_ns FROM kernels") == pytest.approx([2 * MS] * 10, abs=US)
    assert trace.column("SELECT duration_ns FROM graph_launches") == pytest.approx([3 * MS] * 2, abs=US)
    assert trace.count("kernels WHERE start_ns < launch_ns") == 0
    assert trace.count("kernels k, callbacks c WHERE k.end_ns > c.start_ns") == 0


def test_events_bracket_the_work(sim):
    trace = sim.run("basic", mode="events")
    durations = sorted(trace.column("SELECT duration_ns FROM kernels"))
    assert durations[5] == pytest.approx(2 * MS, rel=0.05)
    assert trace.count(f"kernels WHERE start_ns < launch_ns - {MS}") == 0
    assert trace.count("calls WHERE kind GLOB 'event-*'") == 0


def test_light_mode_keeps_calls_and_the_stacks_of_rare_ones(sim):
    trace = sim.run("basic", mode="light")
    assert trace.tuples("SELECT name, start_ns FROM kernels") == [("produce(long, float*)", None)] * 10
    assert trace.count("allocations WHERE line > 0") == 2
    assert trace.count("callbacks WHERE line > 0") == 1
    assert trace.rows("SELECT * FROM losses") == []


@pytest.mark.parametrize("route", ["dlsym", "proc-address", "old-proc-address", "per-thread"])
def test_the_driver_is_hooked_however_it_is_found(sim, route, mode):
    trace = sim.run("lookup", route, mode=mode)
    assert trace.count(f"kernels WHERE line = {line_of('lookup.c', 'launch')} AND end_ns > start_ns") == 50
    stream, suffix = ("per-thread", "_ptsz") if route == "per-thread" else ("legacy", "")
    launches = "SELECT DISTINCT name, driver_name FROM calls WHERE kind = 'launch'"
    assert trace.tuples(launches) == [("cudaLaunchKernel", "cuLaunchKernel" + suffix)]
    streams = "SELECT DISTINCT s.kind FROM enqueued e JOIN streams s ON s.id = e.stream_id"
    assert trace.column(streams) == [stream]


@pytest.mark.unsanitized
def test_symbol_lookups_answer_as_without_cuwhy(sim):
    assert sim.run("lookup", "dlsym").stdout == sim.untraced("lookup", "dlsym").stdout


def test_each_form_of_launch_has_its_shape_and_line(sim, mode):
    trace = sim.run("launches", "forms", mode=mode)
    shape = "grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes"
    assert trace.tuples(f"SELECT line, {shape} FROM kernels WHERE end_ns > 0 ORDER BY call_id") == [
        (line_of("launches.c", "plain"), 2, 3, 4, 5, 6, 7, 128),
        (line_of("launches.c", "cluster"), 8, 1, 1, 64, 1, 1, 16),
        (line_of("launches.c", "cooperative"), 9, 1, 1, 32, 1, 1, 0),
    ]
    assert trace.count("kernels") == 3
    assert trace.column("SELECT result FROM calls WHERE kind = 'launch' ORDER BY id") == [0, 0, 0, 1]
    assert trace.rows("SELECT * FROM losses") == []


@pytest.mark.parametrize("form", ["module", "library", "packed"])
def test_pointers_among_the_arguments_are_kept(sim, form):
    trace = sim.run("launches", "arguments", form)
    columns = "name, registers, static_shared_bytes, json(parameter_sizes)"
    assert trace.tuples(f"SELECT {columns} FROM kernel_functions") == [
        ("mix(long, float*, Pair, int)", 32, 256, "[8,8,16,4]")
    ]
    out, first, second = trace.column("SELECT address FROM allocations ORDER BY call_id")
    blob = bytes.fromhex(trace.value("SELECT hex(words) FROM kernel_arguments"))
    assert {word for (word,) in struct.iter_unpack("<Q", blob)} >= {
        1 << INDEX_SHIFT | out,
        2 << INDEX_SHIFT | IN_STRUCT | first,
        2 << INDEX_SHIFT | IN_STRUCT | second + 64,
        3 << INDEX_SHIFT | SCALAR | 7,
    }


def test_a_reused_kernel_handle_gets_the_new_name(sim, mode):
    trace = sim.run("launches", "reload", mode=mode)
    assert trace.column("SELECT name FROM kernels ORDER BY call_id") == ["first", "second", "third"]


def test_no_kernel_of_many_is_lost(sim, mode):
    trace = sim.run("launches", "many", 30000, mode=mode, env={"SIM_LAUNCH_US": 0})
    assert trace.tuples("SELECT count(*), count(end_ns), count(DISTINCT stack_id) FROM kernels") == [
        (30000, 30000, 1)
    ]
    assert trace.rows("SELECT * FROM losses") == []


def test_times_survive_the_wrap_of_correlation_ids(sim):
    trace = sim.run("launches", "many", 3000, env={"SIM_FIRST_CORRELATION": 2**32 - 1000})
    starts = trace.column("SELECT start_ns FROM kernels WHERE start_ns >= launch_ns ORDER BY call_id")
    assert len(set(starts)) == 3000
    assert starts == sorted(starts)


def test_work_that_outlasts_the_program_is_timed_or_counted_as_lost(sim, mode):
    trace = sim.run("launches", "unwaited", mode=mode)
    assert trace.column("SELECT end_ns IS NULL FROM kernels ORDER BY call_id") == [0] * 5 + [1]
    assert trace.tuples("SELECT kind, count FROM losses") == [("gpu-times", 1)]


def test_each_gpu_and_context_has_its_own_streams(sim, mode):
    trace = sim.run("launches", "devices", mode=mode, env={"SIM_DEVICES": 2})
    per_context = """SELECT k.device, count(k.end_ns) FROM kernels k JOIN streams s ON s.id = k.stream_id
                     GROUP BY s.context_id ORDER BY s.context_id"""
    assert trace.tuples(per_context) == [(0, 2), (1, 2), (1, 2)]
    devices = trace.tuples("SELECT id, name, sm_count, capability_major FROM devices")
    assert devices == [(0, "Simulated GPU", 132, 9), (1, "Simulated GPU", 132, 9)]


def test_a_full_queue_is_recorded(sim):
    trace = sim.run("host_faults", "full_queue", "fixed", env={"SIM_QUEUE_DEPTH": 8})
    inside = "d.start_ns BETWEEN g.launch_ns AND g.launch_ns + g.launch_duration_ns"
    spans = trace.count("driver_spans WHERE kind = 'queue-full'")
    assert spans > 0
    assert trace.count(f"driver_spans d, graph_launches g WHERE d.kind = 'queue-full' AND {inside}") == spans


@pytest.mark.parametrize("variant", ["direct", "captured"])
def test_a_launch_attribute_records_its_event_behind_the_launch(sim, variant):
    trace = sim.run("launches", "attribute_events", variant)
    records = """SELECT r.name, r.duration_ns, r.captured, r.line FROM calls r
                 JOIN calls l ON l.id = r.id - 1 AND l.kind = 'launch' AND l.stream_id = r.stream_id
                 WHERE r.kind = 'event-record' AND r.name != 'cudaEventRecord' ORDER BY r.id"""
    names = ["cudaLaunchAttributeProgrammaticEvent", "cudaLaunchAttributeLaunchCompletionEvent"] * 3
    line = line_of("launches.c", "with-event")
    assert trace.tuples(records) == [(name, 0, variant == "captured", line) for name in names]
    assert "missing-sync" not in trace.text("--all")


def test_the_event_of_a_launch_attribute_orders_only_its_waiters(sim):
    assert "missing-sync" in sim.run("launches", "attribute_events", "unordered").text("--all")
