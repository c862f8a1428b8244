"""The analyzer on H100 recordings of programs in which nobody planted a fault."""

import re

import pytest
from support import labels
from support.labels import kind_of, place_of
from support.stored import stored_names

PROGRAMS = labels.real_programs()
REAL = stored_names("real")
FAULTY_RELEASES = [name for name in REAL if PROGRAMS[name]["where"]]
# One run of a host-bound program differs from the next by about this share.
NOISE = 0.08
# For each public program: the file of its loop, and a kernel that the loop launches once in a step.
PUBLIC = {
    "cloverleaf": ("hydro.cpp", "%accelerate_kernel%"),
    "hec_jacobi": ("main.cu", "jacobi_step%"),
    "jacobi_no_graph": ("jacobi.cu", "JacobiMethod%"),
    "lulesh": ("lulesh.cu", "%CalcVolumeForceForElems_kernel%"),
    "matrixMul_nvrtc": ("matrixMul.cpp", "matrixMulCUDA%"),
    "rodinia_nw": ("needle.cu", "needle_cuda_shared_2%"),
    "rodinia_streamcluster": ("streamcluster_cuda.cu", "kernel_compute_cost%"),
    "tealeaf": ("cg_driver.cpp", "cg_calc_w%"),
    "warp_sph": ("example_sph.py", "compute_density%"),
}
ARCHIVES = [f"real/{name}" for name in REAL] + [f"public/{name}" for name in PUBLIC]


@pytest.fixture
def expected_finding(stored):
    def find(name):
        program, recording = PROGRAMS[name], stored(f"real/{name}")
        # An archive without a truth has the lines that its program still has.
        lines = recording.truth.get("blame") or labels.blamed_lines(labels.REAL / program["file"])
        return labels.expected_finding(program, recording.report, lines)

    return find


def test_every_real_program_has_its_row_and_its_marked_line():
    assert sorted(PROGRAMS) == sorted(path.stem for path in labels.REAL.glob("*.py"))
    for program in PROGRAMS.values():
        assert bool(labels.blamed_lines(labels.REAL / program["file"])) == bool(program["finds"]), program


@pytest.mark.parametrize("archive", ARCHIVES)
def test_nobody_is_told_that_their_results_are_wrong(stored, archive):
    assert labels.accusations(stored(archive).report) == []


@pytest.mark.parametrize(
    "archive", [name for name in ARCHIVES if name.split("/")[1] not in labels.UNEXPLAINED_PROGRAMS]
)
def test_the_time_of_a_step_is_explained(stored, archive):
    labels.check_explained(stored(archive).report["loop"])


@pytest.mark.parametrize("name", REAL)
def test_the_main_loop_is_found_in_the_users_file(stored, name):
    recording, program = stored(f"real/{name}"), PROGRAMS[name]
    counts = str(recording.truth.get("steps", program["steps"])).split("|")
    labels.check_steps(recording.report["loop"], *map(int, counts))
    assert place_of(recording.report["loop"]["location"])[0] == program["file"]


def test_training_and_evaluation_are_two_loops(stored):
    training, evaluation = [
        loop for loop in stored("real/maskrcnn").report["loops"] if loop["inside"] is None
    ]
    labels.check_steps(training, 16)
    labels.check_steps(evaluation, 24)


@pytest.mark.parametrize("name", [name for name in REAL if PROGRAMS[name]["finds"]])
def test_the_cause_is_found_at_its_line_with_a_fix_that_applies(expected_finding, name):
    labels.check_fix(PROGRAMS[name], expected_finding(name))


@pytest.mark.parametrize("name", FAULTY_RELEASES)
def test_the_line_is_one_that_the_maintainers_changed(expected_finding, name):
    labels.check_maintainers_line(PROGRAMS[name], expected_finding(name))


@pytest.mark.parametrize("name", FAULTY_RELEASES)
def test_the_saving_is_that_of_the_maintainers_fix(stored, expected_finding, name):
    truth = stored(f"real/{name}").truth
    saved = 1 - truth["fixed"] / truth["slow"]
    assert expected_finding(name)["loop_share"] == pytest.approx(
        saved, rel=labels.SAVING_TOLERANCE, abs=NOISE
    )


@pytest.mark.parametrize(
    ("name", "times"),
    [
        ("torchmetrics_bincount", 30 * 30),  # cells of the confusion matrix
        ("kornia_equalize", 64 * 3),  # channels of each image
        ("hf_trainer_lora", 4),  # accumulated batches
    ],
)
def test_an_item_loop_is_counted(expected_finding, name, times):
    assert f" {times} times a step" in expected_finding(name)["summary"]


@pytest.mark.parametrize(
    "name", ["cupy_cg", "hf_trainer_lora", "maskrcnn", "ode_adaptive", "ultralytics_ema"]
)
def test_a_step_that_reads_results_back_is_told_where_and_is_offered_no_capture(stored, name):
    findings = stored(f"real/{name}").report["findings"]
    (small,) = [found for found in findings if kind_of(found) == "launch-bound/small-kernels"]
    assert re.search(r"cannot capture .* reads a result back at \w+/\S+\.py:\d+", small["summary"])
    assert not re.search(r"cuda\.graph|begin_capture", small["fix"])


@pytest.mark.parametrize("name", REAL)
def test_a_python_user_is_told_no_call_of_the_c_api(stored, name):
    report = stored(f"real/{name}").report
    assert report["findings"] + report["notes"]
    for found in report["findings"] + report["notes"]:
        assert not re.search(r"\bcuda[A-Z]\w+", found["fix"] or ""), found["fix"]


def test_a_recompile_is_told_apart_from_the_first_compile(stored):
    findings = stored("real/compile_varlen").report["findings"]
    causes = {kind_of(found) for found in findings if "torch.compile" in found["summary"]}
    assert causes == {"slow-jit/cold-start", "slow-jit/replanning"}


def test_what_cannot_be_fixed_from_outside_is_not_the_users_to_recover(stored):
    report = stored("real/cupy_cg").report
    compiles, launches = report["findings"]
    assert (compiles["fix_in"], launches["fix_in"]) == ("program", "nowhere")
    assert report["recoverable_s"] == pytest.approx(compiles["recoverable_s"], rel=0.01)


def test_every_public_recording_is_judged():
    assert stored_names("public") == sorted([*PUBLIC, "warp_graph_timer"])


@pytest.mark.parametrize("name", PUBLIC)
def test_the_steps_match_the_launch_count(stored, name):
    recording, (file, kernel) = stored(f"public/{name}"), PUBLIC[name]
    launches = recording.trace.count(f"kernels WHERE name LIKE '{kernel}'")
    # Its even and odd turns launch from two lines, so a pair of turns may count as the step.
    counts = [launches, launches // 2] if name == "jacobi_no_graph" else [launches]
    labels.check_steps(recording.report["loop"], *counts)
    assert place_of(recording.report["loop"]["location"])[0] == file


def test_an_error_check_is_not_blamed_for_its_callers(stored):
    recording = stored("public/tealeaf")
    assert recording.trace.count("stack_frames WHERE function LIKE 'check_errors%'") > 0
    for found in recording.report["findings"] + recording.report["notes"]:
        for place in (found, *found["related"]):
            assert not place["location"]["function"].startswith("check_errors")
    first = recording.report["findings"][0]
    assert first["rule"] == "hidden-sync"
    callers = {place["location"]["function"].split("(")[0] for place in (first, *first["related"])}
    assert callers >= {"sum_reduce_buffer", "update_face"}


def test_a_long_start_up_does_not_hide_a_loop_of_readbacks(stored):
    report = stored("public/jacobi_no_graph").report
    assert report["loop"]["steps"] * report["loop"]["step_s"] < 0.1 * report["wall_s"]
    (finding,) = report["findings"]
    assert (kind_of(finding), place_of(finding["location"])) == ("hidden-sync/readback", ("jacobi.cu", 371))
    assert finding["loop_share"] > 0.25


@pytest.mark.parametrize(
    ("name", "went_into", "rule"),
    [("rodinia_nw", "into copies", "pageable-copy"), ("matrixMul_nvrtc", "into compiling", "slow-jit")],
)
def test_the_verdict_says_where_a_one_off_programs_time_went(stored, name, went_into, rule):
    report = stored(f"public/{name}").report
    assert went_into in report["verdict"]
    assert not report["gpu_bound"]
    assert not re.search("GPU-bound|nothing worth", report["verdict"])
    assert max(report["notes"], key=lambda note: note["recoverable_s"] or 0)["rule"] == rule


def test_a_librarys_timer_around_the_users_work_is_the_users(stored):
    report = stored("public/warp_graph_timer").report
    (timer,) = [found for found in report["findings"] if found["wrong_results"]]
    assert (timer["rule"], place_of(timer["location"])) == ("misleading-timer", ("warp_graph_timer.py", 51))
    assert "wp.ScopedTimer" in timer["fix"]
    assert "synchronize=True" in timer["fix"]
    assert "queue-backpressure/graph-launches" in map(kind_of, report["findings"])
    labels.check_steps(report["loop"], 3000)


def test_warps_kernels_are_blamed_on_the_lines_that_launch_them(stored):
    costliest = stored("public/warp_sph").report["top_gpu_work"][:2]
    assert [place_of(work["location"]) for work in costliest] == [("example_sph.py", n) for n in (330, 323)]


def test_plans_for_a_few_shapes_and_a_last_smaller_batch_are_one_offs(stored):
    assert [found["loop"] for found in stored("real/compile_varlen").report["findings"]] == [None] * 3
