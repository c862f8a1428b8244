"""Runs the scenario that its argument names. Each mark's label is the stack as Python itself sees it."""

import asyncio
import ctypes
import json
import sys
import threading
import time

probe = ctypes.CDLL(None)


def own_stack():
    frame, frames = sys._getframe(1), []
    while frame:
        frames.append([frame.f_code.co_filename, frame.f_code.co_name, frame.f_lineno])
        frame = frame.f_back
    return json.dumps(frames).encode()


def mark():
    probe.probe_mark(own_stack())


def run_source(source, file):
    exec(compile(source, file, "exec"), {"mark": mark})


def call_forms():
    class Thing:
        def __init__(self):
            mark()

        @property
        def value(self):
            return mark()

    def generate():
        yield mark()
        yield from (mark() for _ in range(2))

    async def wait():
        await asyncio.sleep(0)
        mark()

    # Often enough for the interpreter to specialize the calls.
    for _ in range(100):
        sorted([Thing().value, *generate()], key=lambda _: mark() or 0)
    asyncio.run(wait())


def far_lines():
    filler = "x = [" + "len(''), " * 300 + "]\n"
    run_source("for _ in range(2):\n" + "\n" * 5000 + "  mark()\n" + filler + "max(\n\n[mark()])", "far.py")


def names():
    class Subclass(str):
        pass

    for file in ("für.py", "目录/训练.py", "😀.py", "bad\udcff.py", Subclass("subclass.py")):
        run_source("def größe(): mark()\ngröße()", file)


def reused_code():
    for number in range(200):
        run_source("\n" * (number % 7) + "mark()", f"cell{number % 10}.py")


def threads():
    for thread in [threading.Thread(target=call_forms) for _ in range(2)]:
        thread.start()


def deep(depth=300):
    return deep(depth - 1) if depth else probe.probe_mark(b"")


def timers():
    lock = threading.Lock()
    probe.probe_work()
    time.perf_counter()  # read
    time.sleep(0.1)  # sleep
    lock.acquire()
    lock.acquire(timeout=0.1)  # thread
    time.time()  # read
    probe.probe_work()
    probe.probe_set_window(0)


def gil():
    probe.probe_work()
    assert ctypes.PyDLL(None).probe_holds_gil() and not probe.probe_holds_gil()
    callback = ctypes.CFUNCTYPE(None)(lambda: time.sleep(0.005))
    caller = threading.Thread(target=lambda: [probe.probe_callback(callback) for _ in range(10)])
    caller.start()
    while caller.is_alive():
        pass


def shutdown():
    def keep_working():
        while True:
            probe.probe_work()

    for _ in range(3):
        threading.Thread(target=keep_working, daemon=True).start()
    mark()


def held_through_shutdown():
    """Each thread is stopped at some point of a capture, and goes on once the interpreter is gone."""
    for count in range(1, 200):
        threading.Thread(target=probe.probe_work_until_held, daemon=True).start()
        while probe.probe_held_count() < count:
            time.sleep(0.0003)
    mark()


def interrupted():
    def deep(depth):
        return deep(depth - 1) if depth else sorted(range(200), key=lambda x: -x)

    probe.probe_work()
    probe.probe_read_clock_in_handler(100)
    for _ in range(5000):
        probe.probe_work()
        deep(400)
    probe.probe_read_clock_in_handler(0)
    mark()


globals()[sys.argv[1]]()
