"""`make demo`, with and without a GPU."""

import os

import pytest
from support.installation import ROOT, run
from support.sim import cuda_lib

pytestmark = pytest.mark.unsanitized


def demo(sim, tmp_path, **settings):
    (tmp_path / "bin").symlink_to(sim.cuwhy.parent)
    headers = os.environ.get("CUDA_INCLUDE", cuda_lib().parent / "include")
    command = ["bash", "-c", 'scripts/demo "$@" 2>&1', "demo", tmp_path, headers, cuda_lib()]
    output = run(*command, cwd=ROOT, env=sim.environment(settings))
    assert "<html" in (tmp_path / "demo/report.html").read_text()
    return output


def test_with_a_gpu_it_profiles_live(sim, tmp_path):
    output = demo(sim, tmp_path)
    assert "callback-serialization" in output
    assert "two_faults.c:" in output
    assert "RECORDED" not in output


def test_without_a_gpu_it_says_which_part_is_live(sim, tmp_path):
    live, recorded = demo(sim, tmp_path, SIM_DEVICES=0).split("RECORDED EARLIER")
    assert "LIVE" in live
    assert "slow-jit" in live
    assert "callback-serialization" in recorded
