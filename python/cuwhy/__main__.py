"""`python -m cuwhy script.py` is `cuwhy run -- python script.py`, with this interpreter."""

from __future__ import annotations

import sys

from ._program import CuwhyError, become

USAGE = """\
Usage: python -m cuwhy SCRIPT [ARGUMENT...]
       python -m cuwhy -m MODULE [ARGUMENT...]
       python -m cuwhy OPTION... -- SCRIPT [ARGUMENT...]

Runs a Python program under cuwhy. The options are those of `cuwhy run --help`.

Examples:
  python -m cuwhy train.py --epochs 1
  python -m cuwhy -o before --mode light -- train.py
"""


def split_arguments(words: list[str]) -> tuple[list[str], list[str]]:
    """Returns cuwhy's options and Python's. A `--` after the script's name is the script's own."""
    if words and words[0].startswith("-") and words[0] not in ("-m", "-c"):
        if "--" not in words:
            raise CuwhyError("put -- between the options and the script: python -m cuwhy -o DIR -- script.py")
        end = words.index("--")
        return words[:end], words[end + 1 :]
    return [], words


def main(words: list[str]) -> int:
    if words[:1] in (["-h"], ["--help"]):
        print(USAGE, end="")
        return 0
    try:
        options, script = split_arguments(words)
        if not script:
            raise CuwhyError("which script? Try: python -m cuwhy script.py")
        become("run", *options, "--", sys.executable, *script)
    except CuwhyError as error:
        print(f"cuwhy: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
