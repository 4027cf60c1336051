// What a kernel's name tells of its work and its maker. Every command and the collector go by this.
#pragma once

#include "base/name_words.hpp"

namespace warpglass {

struct KernelClass {
  std::string_view name;
  std::string_view terms;  // As has_word takes them.
  std::string_view unless = {};

  bool holds(std::string_view kernel) const {
    return has_word(kernel, terms) && !has_word(kernel, unless);
  }
};

// The first match counts: convolutions and attention are built from products.
inline constexpr KernelClass kKernelClasses[] = {
    // The collector asks about mangled names, where parameters follow the last word directly.
    // torch.compile names a kernel also after the collectives whose data it only prepares.
    {"communication",
     "nccl* rccl* msccl* nvshmem* deep_ep* multimem* cross_device* all_reduce* all_gather* "
     "reduce_scatter* all_to_all*",
     "triton_poi triton_red triton_per triton_tem"},
    {"attention", "flash* *fmha* *attention* *attn sdpa"},
    {"convolution", "conv2d conv3d convolve *convolution* fprop dgrad wgrad winograd scudnn"},
    {"elementwise", "elementwise multi_tensor_apply triton_poi loop_fusion cat_array"},
    {"indexing", "embedding* fbgemm"},
    {"products", "*gemm gemmk *gemv* nvjet cutlass *matmul* xmma split_k_reduce triton_tem cijk"},
    {"normalization", "*norm normaliz* *softmax bn_fw bn_bw gamma_beta"},
    {"reduction", "*reduce reduction *scan *sort *topk triton_red triton_per"},
    {"indexing", "index* gather scatter"},
};

// The name of one of those classes, or "other".
inline std::string_view kernel_class(std::string_view kernel) {
  for (const KernelClass& each : kKernelClasses) {
    if (each.holds(kernel)) {
      return each.name;
    }
  }
  return "other";
}

// Such a kernel waits for its peers, so a replay on one of them would hang.
inline bool is_collective(std::string_view kernel) {
  static_assert(kKernelClasses[0].name == "communication");
  return kKernelClasses[0].holds(kernel);
}

// CUTLASS names a kernel after its instruction's shape, which 16-bit types can have too.
inline bool is_in_tf32(std::string_view kernel) {
  return has_word(kernel, "tf32") ||
         (has_word(kernel, "s1688gemm s1688fprop") && !has_word(kernel, "f16 bf16"));
}

// Such a kernel is not the user's to change.
inline bool is_from_library(std::string_view kernel) {
  return has_word(kernel,
                  "at::native cutlass cublas* *cudnn nvjet xmma nccl* cub:: thrust flash:: ampere "
                  "turing volta cupy fmha softmax_warp_forward softmax_warp_backward "
                  "implicit_convolve precomputed_convolve");
}

}  // namespace warpglass
