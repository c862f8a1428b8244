"""A trace, and what the report says about it."""

from __future__ import annotations

import html
import json
import os
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Union

from ._program import output_of, warn

Word = Union[str, "os.PathLike[str]"]


@dataclass(frozen=True)
class Location:
    """A place in the program. Without debug information, `file` and `line` are None."""

    file: str | None
    line: int | None
    function: str | None


@dataclass(frozen=True)
class Finding:
    """`recoverable_s` is None where a fix saves no time, or the trace cannot tell."""

    rule: str
    cause: str
    summary: str
    fix: str
    recoverable_s: float | None
    count: int
    location: Location
    evidence: dict[str, Any] = field(repr=False)


def _pick(kind: type, values: dict[str, Any]) -> dict[str, Any]:
    return {member.name: values.get(member.name) for member in fields(kind)}


def _finding(values: dict[str, Any]) -> Finding:
    location = Location(**_pick(Location, values.get("location") or {}))
    return Finding(**_pick(Finding, {**values, "location": location}))


def _listed(words: Word | Iterable[Word]) -> list[str]:
    """One string is a list of one, and not of its letters."""
    return [os.fspath(word) for word in ([words] if isinstance(words, (str, os.PathLike)) else words)]


def query_rows(path: Path, query: str, options: Sequence[str] = ()) -> list[dict[str, Any]]:
    text = output_of("sql", "--format", "json", *options, "--", str(path), "-", stdin=query)
    rows: list[dict[str, Any]] = json.loads(text)
    return rows


class Trace:
    """One `.db` file or a folder of them. In a notebook it shows as the HTML report."""

    def __init__(self, path: str | os.PathLike[str], options: str | Iterable[str] = ()) -> None:
        self.path = Path(path).absolute()
        self._options = _listed(options)  # those that `report` and `sql` share
        #: All of `cuwhy report --json`.
        self.report: dict[str, Any] = json.loads(self._render("--json"))
        self.findings = [_finding(values) for values in self.report["findings"]]
        self.notes = [_finding(values) for values in self.report["notes"]]
        for message in self.report["unreadable"]:
            warn(f"left out: {message}")

    def sql(self, query: str) -> list[dict[str, Any]]:
        """One dict for each row, as `pandas.DataFrame` takes them."""
        return query_rows(self.path, query, self._options)

    def text(self) -> str:
        return self._render()

    def html(self) -> str:
        with tempfile.TemporaryDirectory() as folder:
            page = Path(folder, "report.html")
            self._render("--html", str(page))
            return page.read_text(encoding="utf-8")

    def _render(self, *output: str) -> str:
        return output_of("report", *self._options, *output, str(self.path))

    def __repr__(self) -> str:
        return f"<cuwhy.Trace {str(self.path)!r}, findings: {len(self.findings)}>"

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(self.text())

    def _repr_html_(self) -> str:
        # The frame keeps the page's styles and scripts apart from the notebook's.
        return (
            '<iframe title="cuwhy report" sandbox="allow-scripts" style="width:100%;height:720px;border:0" '
            f'srcdoc="{html.escape(self.html())}"></iframe>'
        )


class CellTrace(Trace):
    """One cell's part of a kernel's trace. That trace goes on growing, so the reports are made at once."""

    def __init__(self, path: Path, name: str, from_s: float, to_s: float) -> None:
        self._name = name
        super().__init__(path, [f"--from={from_s:.9f}", f"--to={to_s:.9f}"])
        self._text, self._html = super().text(), super().html()

    def text(self) -> str:
        return self._text

    def html(self) -> str:
        return self._html

    def _render(self, *output: str) -> str:
        return super()._render(f"--cell={self._name}", *output)


def open(path: str | os.PathLike[str], *, own: Word | Iterable[Word] = ()) -> Trace:
    """Analyzes a trace, or raises CuwhyError. `own` names installed packages that count as your code."""
    return Trace(path, [f"--own={package}" for package in _listed(own)])
