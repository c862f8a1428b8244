"""Writes the trace of a training loop whose times are known."""

from __future__ import annotations

import json
from pathlib import Path

from support.sim import MS, US
from support.written import WrittenTrace

PACKAGES = "/env/lib/python3.12/site-packages"
FIRST_STEP_NS = 100 * MS
GEMM = "void cutlass::gemm_kernel<float, 128>(float const*, float*)"
EVERY_STATE = (("running", None), ("running", "gc"), ("waiting", "gil"), ("runnable", None))
STEP_LINE, UPDATE_LINE, LOAD_LINE, LIBRARY_LINE = 20, 21, 8, 55


def _stack(trace: WrittenTrace, python: list[tuple[str, int, str]], operator: str | None = None) -> int:
    """The Python frames are innermost first. `operator` adds PyTorch's native frame for it."""
    frames = [trace.add("frames", file=file, line=line, function=function) for file, line, function in python]
    native = []
    if operator:
        torch = trace.add("binaries", path=f"{PACKAGES}/torch/lib/libtorch_cpu.so")
        function = f"at::_ops::{operator}::call(at::Tensor const&)"
        native = [trace.add("frames", binary_id=torch, address=len(operator), function=function)]
    return trace.add("stacks", python=json.dumps(frames), native=json.dumps(native))


def write_loop(
    path: Path,
    steps: int,
    *,
    gemm_ns: int = 8 * MS,
    host_ns: int = 0,
    slow_steps: tuple[int, ...] = (),
    samples: tuple[tuple[str, str | None], ...] = (),
    pid: int = 1,
) -> Path:
    """Each step works on the host, runs a library's kernel and one of 2 ms, and waits for both.

    A slow step's host work takes 50 ms more. `samples` are states and activities, which share each step's
    host work equally.
    """
    with WrittenTrace(path, pid=pid, command="python train.py") as trace:
        trace.add("threads", id=1, tid=100, name="python")
        main = ("/src/train.py", 30, "<module>")
        library = (f"{PACKAGES}/vision/layers.py", LIBRARY_LINE, "project")
        module = (f"{PACKAGES}/torch/nn/modules/module.py", 1700, "_call_impl")
        forward = _stack(trace, [library, module, ("/src/train.py", STEP_LINE, "train"), main], "linear")
        update = _stack(trace, [("/src/train.py", UPDATE_LINE, "train"), main], "add")
        wait = _stack(trace, [("/src/train.py", 22, "train"), main])
        load = _stack(trace, [("/src/data.py", LOAD_LINE, "decode"), ("/src/train.py", 19, "train"), main])
        holder = _stack(trace, [("/src/log.py", 4, "publish")])
        gemm, add = (
            trace.add("launch_shapes", function_id=trace.function(name)) for name in (GEMM, "add_kernel")
        )
        trace.call(
            "alloc-device", 1, address=1, bytes=64, stack_id=_stack(trace, [("/src/train.py", 3, "<module>")])
        )
        now = FIRST_STEP_NS
        for number in range(1, steps + 1):
            work = host_ns + 50 * MS * (number in slow_steps)
            for part, (state, activity) in enumerate(samples):
                trace.add(
                    "host_samples",
                    thread_id=1,
                    start_ns=now + part * work // len(samples),
                    duration_ns=work // len(samples),
                    state=state,
                    activity=activity,
                    stack_id=load,
                    holder_stack_id=holder if activity == "gil" else None,
                )
            now += work
            trace.call("launch", now, 5 * US, (now + 10 * US, gemm_ns), object_id=gemm, stack_id=forward)
            trace.call(
                "launch",
                now + 6 * US,
                5 * US,
                (now + 10 * US + gemm_ns, 2 * MS),
                object_id=add,
                stack_id=update,
            )
            trace.call("stream-sync", now + 12 * US, gemm_ns + 2 * MS, stack_id=wait)
            now += gemm_ns + 2 * MS + 12 * US
    return path
