"""The documented views, as any SQLite reads them from a file that was never symbolized."""

import re
import sqlite3

import pytest
from support.written import CAPTURED, DEVICE, INCLUDE, PAGEABLE, WrittenTrace

VIEWS = re.findall(r"^CREATE VIEW (\w+)", (INCLUDE / "views.sql").read_text(), re.MULTILINE)


@pytest.fixture
def trace(tmp_path):
    with WrittenTrace(tmp_path / "a.db") as written:
        yield written


def rows(trace, query):
    return trace.db.execute(query).fetchall()


@pytest.mark.parametrize("view", VIEWS)
def test_view_begins_with_process_and_is_documented(trace, view):
    columns = [column[0] for column in trace.db.execute(f"SELECT * FROM {view}").description]
    assert columns[0] == "process"
    manual = (INCLUDE.parent / "docs/trace-schema.md").read_text()
    assert [name for name in [view, *columns] if f"`{name}`" not in manual] == []


def test_kernels_are_the_launches_that_ran(trace):
    trace.kernel("timed", 100, gpu=(150, 30), stack_id=7)
    trace.kernel("untimed", 200)
    trace.kernel("failed", 300, result=1)
    trace.kernel("captured", 400, flags=CAPTURED)
    assert rows(trace, "SELECT process, name, start_ns, end_ns, stack_id FROM kernels") == [
        ("node:1", "timed", 150, 180, 7),
        ("node:1", "untimed", None, None, None),
    ]


@pytest.mark.parametrize("graph_nodes", [0, 1])
def test_graph_kernels_are_rows_only_under_graph_nodes(trace, graph_nodes):
    trace.add("meta", key="graph_nodes", value=graph_nodes)
    function = trace.function("node")
    for node, (kind, stack) in enumerate([("kernel", 5), ("copy", 5), ("kernel", None)]):
        trace.add("graph_nodes", contents_id=1, node=node, kind=kind, stack_id=stack, function_id=function)
    timed = trace.call("graph-launch", 100, detail_id=1, stack_id=8)
    trace.add("node_runs", work_id=timed, kind="kernel", function_id=function, start_ns=120, duration_ns=5)
    trace.add("node_runs", work_id=timed, kind="copy", start_ns=130, duration_ns=5)
    trace.call("graph-launch", 200, detail_id=1, stack_id=9)
    trace.call("graph-launch", 300, detail_id=1, result=1)
    expected = [(100, 125, 8), (200, None, 5), (200, None, 9)] if graph_nodes else []
    assert rows(trace, "SELECT launch_ns, end_ns, stack_id FROM kernels ORDER BY 1, 3") == expected
    assert rows(trace, "SELECT launch_ns FROM graph_launches") == [(100,), (200,)]


def test_copies_name_both_sides(trace):
    trace.call("copy", 100, bytes=64, flags=PAGEABLE << 11 | DEVICE << 8 | 2)
    assert rows(trace, "SELECT kind, source_memory, destination_memory, synchronous FROM copies") == [
        ("host-to-device", "pageable", "device", 1)
    ]


def test_a_reused_address_has_one_lifetime_for_each_allocation(trace):
    trace.call("alloc-device", 100, address=64)
    trace.call("free-device", 200, address=64)
    trace.call("alloc-device", 300, address=64)
    trace.call("free-device", 400, address=64, result=1)
    trace.call("alloc-device", 500, result=2)
    assert rows(trace, "SELECT start_ns, freed_ns FROM allocations ORDER BY 1") == [(100, 200), (300, None)]


def test_an_allocation_may_get_an_address_that_is_freed_while_it_runs(trace):
    trace.call("alloc-device", 100, address=64)
    trace.call("alloc-device", 200, duration=100, address=64)
    trace.call("free-device", 250, address=64)
    assert rows(trace, "SELECT start_ns, freed_ns FROM allocations ORDER BY 1") == [(100, 250), (200, None)]


def test_unmapping_and_destroying_a_context_free_several_blocks(trace):
    for start, address in [(100, 1000), (200, 1010), (300, 1020)]:
        trace.call("alloc-mapped", start, address=address, bytes=10)
    trace.call("free-mapped", 400, address=1000, bytes=20)
    trace.call("context-destroy", 500, object_id=2)
    trace.call("context-destroy", 600, object_id=1)
    assert rows(trace, "SELECT freed_ns FROM allocations ORDER BY start_ns") == [(400,), (400,), (600,)]


def test_losses_of_one_kind_add_up(trace):
    trace.add("loss_log", kind="size-limit", count=2)
    trace.add("loss_log", kind="size-limit", count=3)
    assert rows(trace, "SELECT kind, count FROM losses") == [("size-limit", 5)]


def test_samples_name_their_own_line_and_the_holders(trace):
    trace.add("stack_blame", stack_id=1, file="train.py", line=7, function="step")
    trace.add("stack_blame", stack_id=2, file="log.py", line=9, function="publish")
    trace.add("host_samples", start_ns=100, duration_ns=50, activity="gil", stack_id=1, holder_stack_id=2)
    trace.add("host_samples", start_ns=150, duration_ns=20, state="runnable")
    assert rows(trace, "SELECT end_ns, line, holder_file, holder_line FROM samples") == [
        (150, 7, "log.py", 9),
        (170, None, None, None),
    ]


def test_stack_frames_pass_over_a_malformed_stack(trace):
    stack = trace.stack(("inner.py", 1), ("outer.py", 2))
    trace.add("stacks", native="[1,")
    assert rows(trace, "SELECT stack_id, depth, file FROM stack_frames") == [
        (stack, 0, "inner.py"),
        (stack, 1, "outer.py"),
    ]


def test_a_recorded_file_holds_the_views_and_the_lines(sim):
    (file,) = sim.run("basic").files
    db = sqlite3.connect(file)
    assert db.execute("SELECT count(*), count(line) FROM kernels").fetchone() == (10, 10)
    for view in VIEWS:
        db.execute(f"SELECT * FROM {view}").fetchall()
    db.close()
