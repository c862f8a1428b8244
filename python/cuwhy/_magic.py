"""`%%cuwhy`: runs one notebook cell, and reports on it."""

from __future__ import annotations

import os
import time
from pathlib import Path
from typing import Any

from IPython.core.error import UsageError

from ._cells import CellFiles
from ._kernel import DISPLAY_NAME, TRACE_VARIABLE
from ._session import Session
from ._trace import Trace

NOT_RECORDING = (
    "%%cuwhy needs a kernel that started under cuwhy. Run `cuwhy kernel install` in a terminal, "
    f'reload this page, and choose the kernel "{DISPLAY_NAME}".'
)


def register(shell: Any) -> None:
    if shell.find_cell_magic("cuwhy"):
        return
    folder = os.environ.get(TRACE_VARIABLE)
    session = Session(Path(folder)) if folder else None
    files = CellFiles(shell, Path(folder)) if folder else None

    def cuwhy(line: str, cell: str) -> Trace | None:
        """Runs the cell, and says why it loses time on the GPU. The result is a cuwhy.Trace, kept in `_`."""
        if not session or not files:
            raise UsageError(NOT_RECORDING)
        if line.strip():
            raise UsageError("%%cuwhy takes no arguments; put the code on the lines below it.")
        source = "# %%cuwhy\n" + cell  # so that lines are numbered as the notebook shows them
        file = files.save(source)
        code = compile(shell.transform_cell(source), file, "exec")
        session.resume()
        start_ns = time.monotonic_ns()
        exec(code, shell.user_global_ns, shell.user_ns)
        trace = session.cell_trace(file.name, start_ns, time.monotonic_ns())
        if not trace:
            print("This cell made no CUDA call, so there is nothing to report.")
        return trace

    shell.register_magic_function(cuwhy, "cell")
    if session:
        shell.events.register("post_run_cell", lambda _result: session.pause())
