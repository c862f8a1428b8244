# Four threads store CuPy results in a WAL database through Python's own sqlite3 module.
# Each of the 200 kernels is launched from inside an SQL function.
import sqlite3
import tempfile
import zlib
from concurrent.futures import ThreadPoolExecutor

import cupy as cp

marker = cp.RawKernel('extern "C" __global__ void marker(int *out, int x) { *out = x * x; }', "marker")
marker.compile()


def fill(path, first):
    cp.cuda.runtime.setDevice(0)
    out = cp.zeros(1, cp.int32)

    def square(x):
        marker((1,), (1,), (out, cp.int32(x)))
        return int(out.get()[0])

    db = sqlite3.connect(path, timeout=20)
    db.create_function("gpu_square", 1, square)
    with db:
        db.executemany(
            "INSERT INTO squares VALUES (?, gpu_square(?))", [(x, x) for x in range(first, first + 50)]
        )
    db.close()


with tempfile.TemporaryDirectory() as tmp:
    db = sqlite3.connect(tmp + "/results.db")
    options = repr(db.execute("PRAGMA compile_options").fetchall())
    print("sqlite", sqlite3.sqlite_version, "options", zlib.crc32(options.encode()))
    print("heap limit", db.execute("PRAGMA soft_heap_limit").fetchall())
    print("journal", db.execute("PRAGMA journal_mode=WAL").fetchall())
    db.execute("CREATE TABLE squares(x INTEGER PRIMARY KEY, y INTEGER)")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(fill, [tmp + "/results.db"] * 4, range(0, 200, 50)))
    print("rows", db.execute("SELECT count(*), sum(y), sum(y = x * x) FROM squares").fetchall())
    print("integrity", db.execute("PRAGMA integrity_check").fetchall())
    db.close()
