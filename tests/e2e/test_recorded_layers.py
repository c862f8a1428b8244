"""The GPU's time by layer, on H100 recordings."""

import json

import pytest
from support.gpu_work import check_operators

RESNET = "real/resnet_train"


def row_named(rows, name):
    (row,) = [row for row in rows if row["name"] == name]
    return row


@pytest.mark.parametrize("archive", [RESNET, "real/torch_compile", "real/maskrcnn"])
def test_backward_time_has_its_forward_line(stored, archive):
    whole = stored(archive).report["gpu_time"]
    assert whole["tied_backward_s"] >= 0.9 * whole["backward_s"] > whole["seconds"] / 4
    assert whole["forward_s"] + whole["backward_s"] + whole["optimizer_s"] == pytest.approx(whole["seconds"])


def test_a_compiled_function_has_both_its_passes_and_the_loss_only_its_own(stored):
    whole = stored("real/torch_compile").report["gpu_time"]
    compiled = row_named(whole["operators"], "torch.compile in train_step")
    assert compiled["backward_s"] > 0.9 * whole["backward_s"]
    assert compiled["backward_s"] == pytest.approx(2 * compiled["forward_s"], rel=0.2)
    assert row_named(whole["operators"], "aten::mse_loss")["seconds"] < 0.05 * whole["seconds"]


def test_a_jitted_function_is_one_operator(stored):
    assert stored("real/jax_train").report["gpu_time"]["operators"][0]["name"] == "jit train_step"


def test_stats_agree_with_the_report(cuwhy, stored):
    rows = json.loads(cuwhy("stats", "layers", "-f", "json", stored(RESNET).trace.path).stdout)
    whole = stored(RESNET).report["gpu_time"]
    for name in ("aten::conv2d", "aten::batch_norm"):
        backward_ns = sum(row["backward_ns"] or 0 for row in rows if row["operator"] == name)
        assert backward_ns / sum(row["gpu_ns"] for row in rows) == pytest.approx(
            row_named(whole["operators"], name)["backward_s"] / whole["seconds"], rel=0.05
        )
    assert rows[0]["file"].endswith("torchvision/models/resnet.py")


def test_a_diff_says_which_operators_got_faster(cuwhy, stored):
    paths = [stored("layout_resnet").traces[variant].path for variant in ("slow", "fixed")]
    diff = json.loads(cuwhy("diff", "--json", *paths).stdout)
    assert [row["change"] for row in diff["opportunities"] if row["before"]] == ["fixed"]
    rows = diff["gpu_time"]["operators"][:2]
    assert {row["after"]["name"] for row in rows} == {"aten::batch_norm", "aten::conv2d"}
    assert sum(-row["change_s"] for row in rows) == pytest.approx(
        diff["loops"][0]["achieved_saving_s"], rel=0.1
    )
    assert "GPU time by operator, for one step" in cuwhy("diff", *paths).stdout


def test_operators_agree_with_torch_profiler(stored):
    recording = stored("programs/resnet_operators")
    check_operators(recording.report, recording.truth["profiled"])


def test_a_diff_predicts_nothing_for_an_opportunity_that_was_not_taken(cuwhy, stored):
    paths = [stored("cublas_host_scalar").traces[variant].path for variant in ("slow", "fixed")]
    (loop,) = json.loads(cuwhy("diff", "--json", *paths).stdout)["loops"]
    assert loop["predicted_saving_s"] == pytest.approx(loop["achieved_saving_s"], rel=0.1)
