"""Fixtures for tests on the simulated driver."""

import functools

import pytest
from support.sim import Sim
from support.stored import Recording


@pytest.fixture
def sim(build_dir, tmp_path):
    return Sim(build_dir, tmp_path)


@pytest.fixture(params=["full", "events"])
def mode(request):
    """Runs the test with each source of GPU times."""
    return request.param


@pytest.fixture(scope="session")
def recorded(build_dir, tmp_path_factory):
    """Records a program once for all the tests that only read its trace: recorded("host_faults", ...)."""
    return functools.cache(Sim(build_dir, tmp_path_factory.mktemp("recorded")).run)


@pytest.fixture(scope="session")
def stored(build_dir, tmp_path_factory):
    """Unpacks an archive of tests/traces/ once for all the tests that read it: stored("real/maskrcnn")."""
    root = tmp_path_factory.mktemp("stored")
    return functools.cache(lambda name: Recording(Sim(build_dir, root), name, root))
