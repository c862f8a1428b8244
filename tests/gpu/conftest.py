"""Fixtures for tests on a real GPU."""

import pytest
from support.gpu import Gpu, has_gpu


def pytest_configure(config):
    config.addinivalue_line("markers", "soak: takes minutes")


@pytest.fixture
def gpu(build_dir, tmp_path):
    if not has_gpu():
        pytest.skip("this test needs an NVIDIA GPU, and nvidia-smi finds none")
    return Gpu(build_dir, tmp_path)
