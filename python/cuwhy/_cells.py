"""Gives a notebook's cells files, which reports name and quote lines from."""

from __future__ import annotations

import itertools
import linecache
import re
from pathlib import Path
from typing import Any


class CellFiles:
    """The cell that the notebook marks [N] becomes cell-N.py, in place of a hash of its code."""

    def __init__(self, shell: Any, folder: Path) -> None:
        self._folder = folder
        self._number = 0
        self._cell_is_next = False
        self._usual_name = shell.compile.get_code_name
        shell.compile.get_code_name = self._code_name
        shell.events.register("pre_run_cell", self._note_cell)

    def save(self, source: str) -> Path:
        """Finds the file of the running cell again, and gives other code in that cell one of its own."""
        # IPython counts lines from the first that is not blank.
        text = re.sub(r"\A\s*\n", "", source).rstrip() + "\n"
        content = re.sub(r"\A%%cuwhy.*", "# %%cuwhy", text).encode(errors="replace")
        suffixes = (f"-{part}" if part > 1 else "" for part in itertools.count(1))
        files = (self._folder / f"cell-{self._number}{suffix}.py" for suffix in suffixes)
        file = next(file for file in files if not file.exists() or file.read_bytes() == content)
        file.write_bytes(content)
        linecache.cache.pop(str(file), None)
        return file

    def _note_cell(self, info: Any) -> None:
        # Front ends run code of their own, which has no number.
        self._cell_is_next = info.store_history

    def _code_name(self, raw_code: str, transformed_code: str, number: int) -> str:
        if self._cell_is_next:
            self._cell_is_next = False
            self._number = number
            try:
                return str(self.save(raw_code))
            except OSError:
                pass  # a full disk must not keep a cell from running
        return str(self._usual_name(raw_code, transformed_code, number))
