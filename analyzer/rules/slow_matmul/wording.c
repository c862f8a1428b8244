#include "analyzer/rules/slow_matmul/wording.h"

#include "analyzer/findings/advice.h"
#include "analyzer/util/words.h"

static Advice ALLOW_TF32 = {
    [TOOLKIT_CUDA] =
        "Allow TF32, once for the handle.\ncublasSetMathMode(handle, CUBLAS_TF32_TENSOR_OP_MATH);",
    [TOOLKIT_PYTORCH] = "Allow TF32, before the first step.\ntorch.set_float32_matmul_precision(\"high\")",
    [TOOLKIT_CUPY] = "Allow TF32, before the program starts.\nexport CUPY_TF32=1",
    [TOOLKIT_JAX] =
        "Allow TF32, in place of the highest precision.\njax.config.update(\"jax_default_matmul_precision\", "
        "\"tensorfloat32\")"};

static Advice PAD = {
    [TOOLKIT_CUDA] =
        "Pad each dimension, and each leading dimension, to a multiple of 8, and align the pointers to 16 "
        "bytes.",
    [TOOLKIT_PYTORCH] =
        "Pad this layer's sizes to a multiple of 8, or better 64.\nsize = -(-size // 64) * 64",
    [TOOLKIT_CUPY] = "Pad the matrices' sizes to a multiple of 8, or better 64.\nsize = -(-size // 64) * 64",
    [TOOLKIT_JAX] = "Pad the matrices' sizes to a multiple of 8, or better 64.\nsize = -(-size // 64) * 64"};

void matmul_describe(Finding *finding, const Model *model, const MatmulTotals *totals) {
  finding_summary(finding, "%s matrix products of %s each %s.", human_count((int64_t)finding->count).text,
                  human_duration(totals->ns / (int64_t)finding->count).text,
                  totals->is_float32 ? "run in plain float32, without the tensor cores"
                                     : "run on slow kernels, because a size is no multiple of 8");
  finding_advise(finding, totals->is_float32 ? ALLOW_TF32 : PAD);
  evidence_text(finding, "kernel", op_function(model, &model->ops.items[totals->longest])->name);
  evidence_seconds(finding, "multiplying_s", totals->ns);
  finding_offer(finding,
                totals->is_float32
                    ? "The factors are then rounded to about three decimal digits."
                    : "Fill the padding with zeroes, and leave it out of any softmax or statistic.",
                words("that they get %.0f times faster", totals->speed_up).text);
}
