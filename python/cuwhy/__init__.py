"""Reads cuwhy's traces from Python. The work is done by the `cuwhy` program that is installed with it."""

import sys

from ._program import CuwhyError, CuwhyWarning
from ._trace import Finding, Location, Trace, open

__all__ = ["CuwhyError", "CuwhyWarning", "Finding", "Location", "Trace", "open"]


def load_ipython_extension(shell: object) -> None:
    """`%load_ext cuwhy` defines `%%cuwhy`."""
    from ._magic import register

    register(shell)


# `import cuwhy` does the same, so that %%cuwhy can tell any other kernel what to do.
if "IPython" in sys.modules and (_shell := sys.modules["IPython"].get_ipython()):
    load_ipython_extension(_shell)
