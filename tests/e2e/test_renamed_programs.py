"""What users call their own functions and folders changes no finding."""

import contextlib
import random
import re
import shutil
import sqlite3

import pytest
from support.labels import kind_of, place_of
from support.sim import Trace
from support.stored import stored_names

SEED = 11
# Each sounds like something that a rule treats differently: logging, loading, serving, timing or compiling.
FUNCTIONS = [
    "time_log_softmax", "next_batch", "next_item", "load_data", "serve", "log_metrics", "handle_request",
    "save_checkpoint", "warm_up", "compile", "check_errors", "timer", "forward", "f",
]  # fmt: skip
FOLDERS = [
    "grain", "dataloader", "logging", "tqdm", "flask", "torch", "torch/utils/data", "jax", "triton", "cupy",
    "transformers", "tensorboard", "timer", "a",
]  # fmt: skip
# Where the stored programs lay, and what else lies there.
HOME = r"^(/home/user|/tmp/cuwhy)(?=/|$)"
OWN_FILE = HOME + r"(?!/site-packages/)"
PATHS = [("binaries", "path"), ("frames", "file"), ("frame_symbols", "file"), ("stack_blame", "file")]
WITH_FUNCTIONS = ["frames", "frame_symbols", "stack_blame"]
# A name could tip these most easily, so each of their functions gets every name in turn.
SENSITIVE = [
    "cupy_decompress", "cupy_timeit", "gil_held_by_logger", "healthy_server", "healthy_torch_server",
    "jax_slow_input", "scoped_timer", "serial_meshing", "timer_no_sync", "torch_slow_loader",
]  # fmt: skip
OTHERS = [
    *(name for name in stored_names() if name not in SENSITIVE),
    *(f"public/{name}" for name in ("tealeaf", "rodinia_streamcluster", "warp_graph_timer")),
    *(f"real/{name}" for name in ("http_server", "lightning_jpeg", "liger_rope_length", "flax_train")),
]


def own_names(db):
    """Without those that the language fixes, and without kernels, which have their name in other places."""
    kernels = " ".join(name or "" for (name,) in db.execute("SELECT name FROM kernel_functions"))
    rows = db.execute("SELECT file, function FROM frames UNION SELECT file, function FROM frame_symbols")
    functions = [function for file, function in rows if function and re.match(OWN_FILE, file or "")]
    matches = [re.search(r"(?<![\w<])([A-Za-z]\w*)(?=\(|$)", function) for function in functions]
    return sorted(
        {match[1] for match in matches if match} - {"main", "operator", *re.findall(r"\w+", kernels)}
    )


def rename(db, functions, folder):
    new_names = {
        name: functions[i % len(functions)] + "_" * (i // len(functions))
        for i, name in enumerate(own_names(db))
    }

    def function_in(file, function):
        if not function or not re.match(OWN_FILE, file or ""):
            return function
        # Most Python samples do their work outside any function, where no name could matter.
        if function == "<module>":
            return functions[-1]
        return re.sub(r"\w+", lambda word: new_names.get(word[0], word[0]), function)

    db.create_function("function_in", 2, function_in)
    db.create_function("moved", 1, lambda path: path and re.sub(HOME + r"(/samples|/cases)?", folder, path))
    for table in WITH_FUNCTIONS:
        db.execute(f"UPDATE {table} SET function = function_in(file, function)")
    for table, column in PATHS:
        db.execute(f"UPDATE {table} SET {column} = moved({column})")
    db.execute("UPDATE meta SET value = moved(value) WHERE key IN ('directory', 'executable')")


def renamed(trace, into, functions, folder):
    copy = Trace(trace.sim, shutil.copytree(trace.path, into))
    for file in copy.files:
        with contextlib.closing(sqlite3.connect(file)) as db, db:
            rename(db, functions, folder)
    return copy


def judgement(report):
    def essence(found):
        places = map(place_of, (found["location"], found["library_location"]))
        values = (found[key] for key in ("operator", "recoverable_s", "wrong_results", "fix_in"))
        return (kind_of(found), *places, *values)

    return {
        "status": report["status"],
        "loops": [(loop["steps"], place_of(loop["location"])) for loop in report["loops"]],
        "findings": [essence(found) for found in report["findings"]],
        "notes": [essence(found) for found in report["notes"]],
    }


def check_renamings(recording, tmp_path, turns):
    chooser = random.Random(f"{SEED} {recording.folder.name}")
    functions, folders = (chooser.sample(names, len(names)) for names in (FUNCTIONS, FOLDERS))
    for turn in range(turns):
        names, folder = functions[turn:] + functions[:turn], f"/srv/{folders[turn]}"
        report = renamed(recording.trace, tmp_path / str(turn), names, folder).report()
        assert f'"{folder}/' in str(report).replace("'", '"'), "nothing was renamed"
        assert judgement(report) == judgement(recording.report), (names, folder)


@pytest.mark.parametrize("name", SENSITIVE)
def test_every_name_gives_the_same_findings(stored, tmp_path, name):
    check_renamings(stored(name), tmp_path, len(FUNCTIONS))


@pytest.mark.parametrize("name", OTHERS)
def test_random_names_give_the_same_findings(stored, tmp_path, name):
    check_renamings(stored(name), tmp_path, 1)


@pytest.mark.parametrize("name", ["gil_held_by_logger", "cufft_plan_per_frame"])
def test_the_report_has_the_new_names(stored, tmp_path, name):
    report = renamed(stored(name).trace, tmp_path / name, ["serve"], "/srv/grain").report()
    location = report["findings"][0]["location"]
    assert location["file"].startswith(f"/srv/grain/{name}.")
    assert location["function"].rstrip("_") == "serve"
