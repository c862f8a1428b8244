"""The tables of offsets agree with each interpreter's own headers."""

import subprocess

import pytest
from support.samples import PYTHONS, python_path
from support.sim import ROOT

pytestmark = pytest.mark.unsanitized

PROGRAM = """
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <stddef.h>
#include "internal/pycore_interp.h"
#include "internal/pycore_pystate.h"
#include "internal/pycore_runtime.h"
#include "preload/sampler/python_offsets.c"
#include "preload/stack/python_layout.c"

#define SAME(ours, theirs) printf("%s: %ld %ld\\n", #ours, (long)(ours), (long)(theirs))
#define APART(type, from, to) (offsetof(type, to) - offsetof(type, from))

int main(int argc, char **argv) {
  const PythonLayout *layout = python_layout_for(argv[1]);
  const PythonOffsets *offsets = python_offsets_for(layout);
  SAME(layout->header_bytes, sizeof(PyObject));
  SAME(layout->code.first_line, offsetof(PyCodeObject, co_firstlineno));
  SAME(layout->code.file, offsetof(PyCodeObject, co_filename));
  SAME(layout->code.name, offsetof(PyCodeObject, co_name));
  SAME(THREAD_INTERPRETER, offsetof(PyThreadState, interp));
  SAME(offsets->pthread, offsetof(PyThreadState, thread_id));
  SAME(offsets->collecting, offsetof(PyInterpreterState, gc.collecting));
  SAME(GARBAGE_FROM_COLLECTING, APART(PyInterpreterState, gc.collecting, gc.garbage));
  SAME(STATISTICS_BYTES, APART(PyInterpreterState, gc.generation_stats, gc.collecting));
  SAME(GIL_HOLDER_FROM_CONDITION, APART(struct _gil_runtime_state, cond, last_holder));
#if PY_MINOR_VERSION < 12
  SAME(offsets->running_thread, offsetof(_PyRuntimeState, gilstate.tstate_current));
  SAME(INTERPRETER_FROM_RUNNING_THREAD,
       APART(_PyRuntimeState, gilstate.tstate_current, gilstate.autoInterpreterState));
#elif PY_MINOR_VERSION == 12
  PyThreadState active = {._status.active = 1};
  SAME(STATUS_ACTIVE, *(int *)((char *)&active + offsets->status));
#else
  SAME(offsets->status, offsetof(PyThreadState, state));
  SAME(STATUS_ATTACHED, _Py_THREAD_ATTACHED);
  SAME(STATUS_SUSPENDED, _Py_THREAD_SUSPENDED);
#endif
}
"""
DESCRIBE = "import sys, sysconfig; print(sysconfig.get_path('include'), sys.version, sep='\\0')"


@pytest.mark.parametrize("version", PYTHONS)
def test_offsets_are_those_of_the_headers(tmp_path, version):
    include, text = subprocess.check_output([python_path(version), "-c", DESCRIBE], text=True).split("\0")
    if not (ROOT / include / "internal").exists():
        pytest.skip("this Python came without its headers")
    compiler = ["cc", "-w", f"-I{include}", f"-I{ROOT}", "-xc", "-", "-o", tmp_path / "offsets"]
    subprocess.run(compiler, input=PROGRAM, text=True, check=True)
    lines = subprocess.check_output([tmp_path / "offsets", text], text=True).splitlines()
    assert len(lines) >= 10
    assert [line for line in lines if len(set(line.split()[1:])) != 1] == []
