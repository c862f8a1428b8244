"""Fixtures for tests on the simulated driver."""

import pytest
from support.sim import Sim


@pytest.fixture
def sim(build_dir, tmp_path):
    return Sim(build_dir, tmp_path)


@pytest.fixture(params=["full", "events"])
def mode(request):
    """Runs the test with each source of GPU times."""
    return request.param
