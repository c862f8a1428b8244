"""The recording of the Jupyter kernel that this code runs in."""

from __future__ import annotations

import os
import time
from pathlib import Path
from typing import Any

from ._program import output_of
from ._trace import CellTrace, Trace, query_rows

# Recording starts within a moment. GPU times come as late as the work itself, which may never end.
START_PATIENCE_S = 30
GPU_PATIENCE_S = 3


class Session:
    """Pauses the recording between profiled cells, so that a long day's work does not fill the disk."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._paused = False
        self._own_file: Path | None = None

    def pause(self) -> None:
        # Until CUDA is used there is nobody to confirm a later start, so recording stays on.
        if not self._paused and self._file():
            output_of("stop", str(self.folder))
            self._paused = True

    def resume(self) -> None:
        if self._paused:
            self._wait_until(
                "SELECT count(*) > 0 AND count(*) = count(end_ns) FROM windows", START_PATIENCE_S
            )
            output_of("start", str(self.folder))
            self._paused = False
            self._wait_until("SELECT count(*) FROM windows WHERE end_ns IS NULL", START_PATIENCE_S)

    def cell_trace(self, name: str, start_ns: int, end_ns: int) -> Trace | None:
        """None where no CUDA call was made between those times of the monotonic clock."""
        file = self._file()
        calls = f"FROM call_log WHERE start_ns BETWEEN {start_ns} AND {end_ns}"
        if not file or not _value(file, f"SELECT count(*) {calls}"):
            return None
        untimed = f"SELECT 1 {calls} AND result = 0 AND work_id NOT IN (SELECT work_id FROM gpu_times)"
        self._wait_until(f"SELECT NOT EXISTS ({untimed} AND work_id IS NOT NULL)", GPU_PATIENCE_S)
        work = f"FROM gpu_times WHERE work_id IN (SELECT work_id {calls})"
        ends = f"SELECT start_ns + duration_ns AS ns {calls} UNION ALL SELECT start_ns + duration_ns {work}"
        last_ns = _value(file, f"SELECT max(ns) FROM ({ends})")
        origin_ns = int(_meta(file, "started_ns"))
        return CellTrace(file, name, max(0, start_ns - origin_ns) / 1e9, (last_ns - origin_ns) / 1e9)

    def _file(self) -> Path | None:
        if not self._own_file:
            own = (file for file in self.folder.glob("*.db") if int(_meta(file, "pid")) == os.getpid())
            self._own_file = next(own, None)
        return self._own_file

    def _wait_until(self, query: str, patience_s: float) -> None:
        deadline = time.monotonic() + patience_s
        while self._own_file and not _value(self._own_file, query) and time.monotonic() < deadline:
            time.sleep(0.1)


def _value(file: Path, query: str) -> Any:
    (row,) = query_rows(file, query)
    (value,) = row.values()
    return value


def _meta(file: Path, key: str) -> Any:
    return _value(file, f"SELECT coalesce(max(value), 0) FROM meta WHERE key = '{key}'")
