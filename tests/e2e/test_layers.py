"""No folder includes, directly or through others, a folder that includes it."""

import graphlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
INCLUDE = re.compile(r'^#\s*include "([^"]+)"', re.MULTILINE)
SEARCHED = [ROOT, ROOT / "include", *ROOT.glob("preload/arch/*")]


def folder_of(path):
    return str(path.parent.relative_to(ROOT))


def dependencies(top):
    """For each folder, the other folders whose headers it includes, each with one file that does."""
    graph = {}
    for source in sorted((ROOT / top).rglob("*.[chS]")):
        used = graph.setdefault(folder_of(source), {})
        for name in INCLUDE.findall(source.read_text()):
            headers = [folder / name for folder in (source.parent, *SEARCHED) if (folder / name).exists()]
            assert headers, f"{source} includes {name}, which is nowhere"
            used.setdefault(folder_of(headers[0]), f"{source.relative_to(ROOT)} includes {name}")
        used.pop(folder_of(source), None)
    return graph


def cycle_in(graph):
    """The includes that close a cycle, or an empty list."""
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        folders = error.args[1]
        return [graph[user][used] for used, user in zip(folders, folders[1:])]
    return []


@pytest.mark.parametrize("top", ["analyzer", "preload", "store"])
def test_folders_form_no_cycle(top):
    graph = dependencies("store") | dependencies(top)  # both halves build on the store
    assert any(graph.values())
    assert cycle_in(graph) == []


def test_a_cycle_is_named_by_its_includes():
    graph = {"a": {"b": "a to b"}, "b": {"c": "b to c", "d": "b to d"}, "c": {"a": "c to a"}}
    assert sorted(cycle_in(graph)) == ["a to b", "b to c", "c to a"]
