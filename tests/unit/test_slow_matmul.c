#include "analyzer/util/fields.h"
#include "tests/unit/support/scene.h"

enum { STEPS = 30, LINE = 10 };

#define FLOAT32 "void cutlass::Kernel2<cutlass_80_simt_sgemm_128x256_8x4_nt_align1>(Params)"

static void multiply(Timeline *t, const char *kernel, int64_t host) {
  for (int step = 0; step < STEPS; step++) {
    timeline_host(t, host);
    CALL(t, .kind = KIND_LAUNCH, .line = LINE, .kernel = kernel, .gpu = 6 * MS);
  }
}

WITH_TIMELINE(plain_float32_could_use_tensor_cores) {
  multiply(t, FLOAT32, 0);
  json_t *offer = expect_opportunity(t, "slow-matmul", "float32", LINE, STEPS * 5 * MS);
  expect_text(offer, "summary", "assumes that they get 6 times faster");
  expect_text(offer, "fix", "three decimal digits");
}

WITH_TIMELINE(but_not_on_a_gpu_where_that_is_no_faster) {
  multiply(t, FLOAT32, 0);
  timeline_sql(t, "UPDATE devices SET capability_major = 8, capability_minor = 6");
  expect_no_opportunity(t);
}

WITH_TIMELINE(nor_while_the_gpu_waits_for_the_host) {
  multiply(t, FLOAT32, 20 * MS);
  expect_no_opportunity(t);
}

WITH_TIMELINE(an_odd_size_shows_in_the_kernels_name) {
  multiply(t, "void cutlass::Kernel2<cutlass_75_tensorop_bf16_s1688gemm_bf16_128x128_tn_align1>(Params)", 0);
  expect_opportunity(t, "slow-matmul", "unaligned", LINE, STEPS * 5 * MS);
}

WITH_TIMELINE(an_aligned_or_unknown_kernel_is_no_evidence) {
  multiply(t, "void cutlass::Kernel2<cutlass_80_tensorop_f16_s16816gemm_f16_128x128_tn_align16>(Params)", 0);
  multiply(t, "sm90_xmma_gemm_f32f32_tf32f32_f32_nt_n_tilesize128x256x32", 0);
  multiply(t, "void gemv2T_kernel_val<int, int, float>(Params)", 0);
  expect_no_opportunity(t);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      TIMELINE_TEST(plain_float32_could_use_tensor_cores),
      TIMELINE_TEST(but_not_on_a_gpu_where_that_is_no_faster),
      TIMELINE_TEST(nor_while_the_gpu_waits_for_the_host),
      TIMELINE_TEST(an_odd_size_shows_in_the_kernels_name),
      TIMELINE_TEST(an_aligned_or_unknown_kernel_is_no_evidence),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
