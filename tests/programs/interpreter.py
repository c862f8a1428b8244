"""Uses the simulated driver from Python. Usage: interpreter.py SCENARIO"""

import multiprocessing
import os
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from ctypes import CDLL, CFUNCTYPE, PyDLL, addressof, byref, c_long, c_void_p

CUBIN = b"\x7fELF\x02\x01".ljust(64, b"\0")
cuda = CDLL("libcuda.so.1")
context, module, kernel = c_void_p(), c_void_p(), c_void_p()


def start():
    assert cuda.cuInit(0) == 0
    assert cuda.cuDevicePrimaryCtxRetain(byref(context), 0) == 0
    assert cuda.cuCtxSetCurrent(context) == 0
    assert cuda.cuModuleLoadData(byref(module), CUBIN) == 0
    assert cuda.cuModuleGetFunction(byref(kernel), module, b"step") == 0


def launch(ns):
    duration = c_long(ns)
    arguments = (c_void_p * 1)(addressof(duration))
    return cuda.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, arguments, None)  # @launch


def fill_table(_):
    cuda.cuCtxSetCurrent(context)
    db = sqlite3.connect("own.db", timeout=20)
    db.create_function("launch", 1, launch)
    with db:
        db.executemany("INSERT INTO results VALUES (launch(?))", [(1000,)] * 50)
    db.close()


def own_sqlite():
    start()
    db = sqlite3.connect("own.db")
    for pragma in ("compile_options", "soft_heap_limit", "journal_mode=WAL"):
        print(db.execute("PRAGMA " + pragma).fetchall())
    db.execute("CREATE TABLE IF NOT EXISTS results (result)")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(fill_table, range(4)))
    print(db.execute("PRAGMA integrity_check").fetchall())
    cuda.cuCtxSynchronize()


def work(launches):
    start()
    for _ in range(launches):
        launch(1000)
    cuda.cuCtxSynchronize()


def workers():
    """As a data loader does: forked workers that leave CUDA alone, and a spawned one that uses it."""
    work(7)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        print(pool.map(abs, range(-4, 0)))
    spawned = multiprocessing.get_context("spawn").Process(target=work, args=(5,))
    spawned.start()
    spawned.join()
    subprocess.run(["true"], check=True)  # by vfork
    work(7)


def late_variables():
    work(1)
    os.environ.update(JAX_COMPILATION_CACHE_DIR="/late", CUDA_LAUNCH_BLOCKING="1")


def gil_deadlock():
    """The host function needs the GIL, whose holder waits for the host function."""
    start()
    holding_gil = PyDLL("libcuda.so.1")
    enqueue, wait = holding_gil.cuLaunchHostFunc, holding_gil.cuStreamSynchronize
    function = CFUNCTYPE(None, c_void_p)(print)
    sys.setswitchinterval(1000)
    launch(50_000_000)
    print("waiting", flush=True)
    enqueue(None, function, None)  # @enqueue
    wait(None)  # @wait


def callback_queued_at_exit():
    start()
    launch(300_000_000)
    cuda.cuLaunchHostFunc(None, CFUNCTYPE(None, c_void_p)(print), None)


def failing_worker():
    def fail():
        work(5)
        sys.exit(3)

    worker = multiprocessing.get_context("fork").Process(target=fail)
    worker.start()
    worker.join()


def database_beside_the_trace():
    """A worker has a transaction open in the trace's folder when the main process ends."""
    opened = os.pipe()
    if os.fork():
        os.read(opened[0], 1)
        return
    db = sqlite3.connect("trace1/own.db")
    db.executescript("PRAGMA cache_size = 5; CREATE TABLE results (result)")
    db.executemany("INSERT INTO results VALUES (zeroblob(?))", [(500,)] * 1000)
    os.write(opened[1], b"!")
    time.sleep(1)
    db.commit()
    print(db.execute("PRAGMA integrity_check").fetchall())


def database_like_a_trace():
    work(5)
    with sqlite3.connect("trace1/own.db") as db:
        db.execute("CREATE TABLE meta (key, value)")


if __name__ == "__main__":
    globals()[sys.argv[1]]()
