"""The Jupyter kernel that runs under cuwhy. `cuwhy kernel install` runs this module."""

from __future__ import annotations

import json
import os
import sys
import tempfile
from pathlib import Path

from ._program import become

TRACE_VARIABLE = "CUWHY_KERNEL_TRACE"
DISPLAY_NAME = "Python (cuwhy)"


def install(name: str, prefix: str | None = None) -> int:
    try:
        import ipykernel  # noqa: F401
        from jupyter_client.kernelspec import KernelSpecManager
    except ImportError:
        print(
            f"cuwhy: the kernel needs ipykernel: {sys.executable} -m pip install ipykernel", file=sys.stderr
        )
        return 2

    spec = {
        "argv": [sys.executable, "-m", "cuwhy._kernel", "start", "-f", "{connection_file}"],
        "display_name": DISPLAY_NAME if name == "cuwhy" else f"Python ({name})",
        "language": "python",
        # A signal would also reach `cuwhy run`, which takes it for the end of the program.
        "interrupt_mode": "message",
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        Path(folder, "kernel.json").write_text(json.dumps(spec, indent=1))
        try:
            place = KernelSpecManager().install_kernel_spec(folder, name, user=not prefix, prefix=prefix)
        except (OSError, ValueError) as error:
            print(f"cuwhy: cannot install the kernel: {error}", file=sys.stderr)
            return 2
    print(
        f'Installed in {place}.\nChoose "{spec["display_name"]}" in Jupyter, and start a cell with %%cuwhy.'
    )
    return 0


def start(*kernel_arguments: str) -> int:
    trace = os.environ[TRACE_VARIABLE] = tempfile.mkdtemp(prefix="cuwhy-kernel-")
    kernel = [sys.executable, "-m", "ipykernel_launcher", "--ext=cuwhy", *kernel_arguments]
    become("run", "-q", "-o", trace, "--", *kernel)


if __name__ == "__main__":
    verb, *words = sys.argv[1:]
    sys.exit(install(*words) if verb == "install" else start(*words))
