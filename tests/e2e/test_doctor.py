"""`cuwhy doctor` on machines with and without what recording needs."""

import re
import shutil
import sys


def doctor(sim, *options, status=0, **env):
    """Returns each part's health, and all that was printed."""
    output = sim.untraced(sim.cuwhy, "doctor", *options, env=env, status=status).stdout
    return {part: health for health, part in re.findall(r"^(\w+) +(\S+(?: \S+)*)  ", output, re.M)}, output


def test_a_complete_machine(sim, tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    health, output = doctor(sim, "--python", sys.executable, TMPDIR=temporary)
    parts = ["GPU", "GPU times", "native stacks", "Python stacks", "Python GPU times"]
    assert health == dict.fromkeys(parts, "ok")
    assert "libcupti.so.13" in output
    assert "version {}.{}".format(*sys.version_info) in output
    assert "Fix:" not in output
    assert "\x1b" not in output
    assert list(temporary.iterdir()) == []


def test_without_cupti_it_says_what_to_install(sim):
    health, output = doctor(sim, CUWHY_CUPTI="/nowhere/libcupti.so", SIM_DRIVER_VERSION=12040)
    assert health["GPU times"] == "limited"
    assert "CUDA 12.4" in output
    assert "pip install 'nvidia-cuda-cupti-cu12'" in output


def test_without_a_device(sim):
    health, output = doctor(sim, SIM_DEVICES=0, status=1)
    assert health == {"GPU": "missing"}
    assert "CUDA_VISIBLE_DEVICES" in output


def test_with_a_driver_that_does_not_load(sim, tmp_path):
    (tmp_path / "libcuda.so.1").write_text("no library")
    health, output = doctor(sim, LD_LIBRARY_PATH=tmp_path, status=1)
    assert health == {"GPU": "missing"}
    assert "install NVIDIA's driver" in output


def test_without_python(sim):
    health, output = doctor(sim, "--python", "/nowhere/python")
    assert (health["GPU"], health["Python"]) == ("ok", "missing")
    assert "--python" in output


def test_an_installation_without_its_library(sim, build_dir, tmp_path):
    shutil.copytree(build_dir / "bin", tmp_path / "bin")
    sim.cuwhy = tmp_path / "bin/cuwhy"
    assert "install cuwhy again" in doctor(sim, status=1)[1]
