"""Changes recorded traces, to get what is slow or impossible to record."""

import contextlib
import shutil
import sqlite3

from support.sim import Trace

# Markup, quotes, a newline, a terminal escape, a reordering character and invalid UTF-8.
HOSTILE_NAME = b"</script><img src=x onerror=document.title=1>'\"`|\n\x1b[31m\xe2\x80\xae\xff"


def edited(trace, folder, *statements):
    """A copy of the trace with SQL run on each file. `:name` stands for HOSTILE_NAME."""
    copy = Trace(trace.sim, shutil.copytree(trace.path, folder))
    for file in copy.files:
        with contextlib.closing(sqlite3.connect(file)) as db, db:
            for statement in statements:
                db.execute(statement.replace(":name", f"CAST(x'{HOSTILE_NAME.hex()}' AS TEXT)"))
    return copy


def with_hostile_names(trace, folder):
    return edited(
        trace,
        folder,
        "UPDATE kernel_functions SET name = :name, mangled_name = :name",
        "UPDATE threads SET name = :name",
        "UPDATE devices SET name = :name",
        "UPDATE frame_symbols SET function = :name, file = file || :name WHERE file LIKE '%tests/programs/%'",
        "UPDATE meta SET value = :name WHERE key IN ('command', 'host')",
        "INSERT INTO loss_log VALUES (:name, 1, :name)",
        "INSERT INTO range_names VALUES (1, NULL, :name)",
        "INSERT INTO range_log SELECT 1, 1, min(start_ns), max(start_ns) - min(start_ns), 0 FROM call_log",
    )
