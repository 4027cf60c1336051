#include "nvidia/kernel_classes.hpp"

#include <gtest/gtest.h>

namespace warpglass {
namespace {

TEST(Collectives, AreKnownByName) {
  for (const char* name :
       {"_Z40ncclDevKernel_AllGather_RING_LL", "cross_device_reduce_1stage", "oneShotAllReduce",
        "_Z15fake_all_reducePi", "_Z9allreducev", "mscclKernel_Sum_float", "rccl_main_kernel",
        "deep_ep::intranode::dispatch", "multimem_all_gather_kernel", "nvshmemi_proxy_rma"}) {
    EXPECT_TRUE(is_collective(name)) << name;
  }
  for (const char* name : {"reduce_kernel", "small_reduce", "func_clear", "_Z10sync_clockv", "",
                           "triton_poi_fused_all_reduce_0"}) {
    EXPECT_FALSE(is_collective(name)) << name;
  }
}

TEST(KernelClasses, GoByWholeWords) {
  const std::pair<const char*, const char*> classes[] = {
      {"small_reduce", "reduction"},
      {"nvjet_tst_128x256_64x4_2x1_v_bz_coopA_TNT", "products"},
      {"sm90_xmma_gemm_bf16bf16_bf16f32_f32_tn_n", "products"},
      {"ampere_sgemm_128x64_nn", "products"},
      {"cublasLt::splitKreduce_kernel<32, 16>", "products"},
      {"sm80_xmma_fprop_implicit_gemm_tf32f32", "convolution"},
      {"fmha_cutlassF_f32_aligned_64x64_rf_sm80", "attention"},
      {"at::native::vectorized_elementwise_kernel<4>", "elementwise"},
      {"at::native::cunn_SoftMaxForward<4>", "normalization"},
      {"RMSNormKernel", "normalization"},
      {"gemma_rmsnorm", "normalization"},
      {"triton_red_fused_sum_0", "reduction"},
      {"fft2d_r2c_32x32(cudnn::reduced_divisor)", "other"},
      {"copy_mat_tn", "other"}};
  for (const auto& [name, expected] : classes) {
    EXPECT_EQ(kernel_class(name), expected) << name;
  }
}

TEST(KernelClasses, TellALibrarysKernels) {
  EXPECT_TRUE(is_from_library("turing_fp16_s1688gemm"));
  EXPECT_TRUE(is_from_library("void at::native::reduce_kernel<512>()"));
  EXPECT_TRUE(is_from_library("void (anonymous namespace)::softmax_warp_forward<float, 9>()"));
  EXPECT_FALSE(is_from_library("texturing_pass"));
}

}  // namespace
}  // namespace warpglass
