"""Reads cuwhy's traces from Python. The work is done by the `cuwhy` program that is installed with it."""

from ._program import CuwhyError
from ._trace import Finding, Location, Trace, open

__all__ = ["CuwhyError", "Finding", "Location", "Trace", "open"]


def load_ipython_extension(shell: object) -> None:
    """`%load_ext cuwhy` defines `%%cuwhy`."""
    from ._magic import register

    register(shell)
