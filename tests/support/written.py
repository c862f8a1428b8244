"""Writes traces row by row, for tests that need exact numbers or rows that no program would make."""

import json
import re
import sqlite3
from pathlib import Path

INCLUDE = Path(__file__).resolve().parents[2] / "include"
APPLICATION_ID = 0x63757779
FORMAT = int(re.search(r"TRACE_FORMAT (\d+)", (INCLUDE / "version.h").read_text())[1])
CAPTURED = 1
PAGEABLE, PINNED, DEVICE = 1, 2, 3


class WrittenTrace:
    """Use it in a `with` block, at whose end the file is complete."""

    def __init__(self, path, **meta):
        path.parent.mkdir(parents=True, exist_ok=True)
        self.db = sqlite3.connect(path)
        schema = (INCLUDE / "schema.sql").read_text() + (INCLUDE / "views.sql").read_text()
        self.db.executescript(
            f"PRAGMA synchronous = OFF; PRAGMA application_id = {APPLICATION_ID};"
            f"PRAGMA user_version = {FORMAT}; BEGIN; {schema} COMMIT;"
        )
        facts = {"host": "node", "pid": 1, "mode": "full", "ending": "exit", "started_ns": 1} | meta
        self.db.executemany("INSERT INTO meta VALUES (?, ?)", facts.items())
        self.add("streams", id=1, context_id=1, device=0, kind="legacy")
        self.apis = {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.db.commit()
        self.db.close()

    def add(self, table, **values):
        """Returns the row's id. Bytes are stored as text, whether or not they are UTF-8."""
        marks = ", ".join("CAST(? AS TEXT)" if isinstance(value, bytes) else "?" for value in values.values())
        insert = f"INSERT INTO {table} ({', '.join(values)}) VALUES ({marks})"
        return self.db.execute(insert, list(values.values())).lastrowid

    def stack(self, *places):
        """A Python stack of (file, line) pairs, innermost first."""
        frames = [self.add("frames", file=file, line=line, function="step") for file, line in places]
        return self.add("stacks", python=json.dumps(frames))

    def call(self, kind, start, duration=10, gpu=None, **columns):
        """`gpu` is the work's (start, duration). The call's id is its work's too."""
        if kind not in self.apis:
            self.apis[kind] = self.add("apis", name=f"api-{kind}", kind=kind)
        usual = {"thread_id": 1, "stream_id": 1, "result": 0, "flags": 0}
        call = self.add(
            "call_log", api_id=self.apis[kind], start_ns=start, duration_ns=duration, **usual | columns
        )
        self.db.execute("UPDATE call_log SET work_id = id WHERE id = ?", [call])
        if gpu:
            self.add("gpu_times", work_id=call, start_ns=gpu[0], duration_ns=gpu[1])
        return call

    def function(self, name):
        return self.add("kernel_functions", name=name)

    def kernel(self, name, start, **call):
        return self.call(
            "launch", start, object_id=self.add("launch_shapes", function_id=self.function(name)), **call
        )

    def range(self, name, start, duration):
        name_id = self.add("range_names", name=name)
        self.add("range_log", name_id=name_id, thread_id=1, start_ns=start, duration_ns=duration)


def printed_rows(result):
    """The rows that a command printed as JSON, as tuples."""
    assert result.returncode == 0, result.stderr
    return [tuple(row.values()) for row in json.loads(result.stdout)]


def assert_refused(result, words):
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.startswith("cuwhy: ")
    assert result.stderr.count("\n") == 1
    assert words in result.stderr
