"""`%%cuwhy`: runs one notebook cell, and reports on it."""

from __future__ import annotations

import os
import time
from pathlib import Path
from typing import Any

from IPython.core.error import UsageError

from ._kernel import DISPLAY_NAME, TRACE_VARIABLE
from ._session import Session
from ._trace import Trace

NOT_RECORDING = (
    "%%cuwhy needs a kernel that started under cuwhy. Run `cuwhy kernel install` in a terminal, "
    f'reload this page, and choose the kernel "{DISPLAY_NAME}".'
)


def _run_from_file(shell: Any, cell: str, folder: Path) -> None:
    """Gives the cell a file, from which the report quotes lines, numbered as the notebook shows them."""
    source = "# %%cuwhy\n" + cell
    file = folder / f"cell-{len(list(folder.glob('cell-*.py'))) + 1}.py"
    file.write_text(source, encoding="utf-8")
    exec(compile(shell.transform_cell(source), file, "exec"), shell.user_global_ns, shell.user_ns)


def register(shell: Any) -> None:
    if shell.find_cell_magic("cuwhy"):
        return
    folder = os.environ.get(TRACE_VARIABLE)
    session = Session(Path(folder)) if folder else None

    def cuwhy(line: str, cell: str) -> Trace | None:
        """Runs the cell, and says why it loses time on the GPU. The result is a cuwhy.Trace, kept in `_`."""
        if not session:
            raise UsageError(NOT_RECORDING)
        if line.strip():
            raise UsageError("%%cuwhy takes no arguments; put the code on the lines below it.")
        session.resume()
        start_ns = time.monotonic_ns()
        _run_from_file(shell, cell, session.folder)
        trace = session.trace_since(start_ns)
        if not trace:
            print("This cell made no CUDA call, so there is nothing to report.")
        return trace

    shell.register_magic_function(cuwhy, "cell")
    if session:
        shell.events.register("post_run_cell", lambda _result: session.pause())
