#include "analysis/summary/kernel_kinds.hpp"

#include <algorithm>
#include <cctype>
#include <string>

#include "base/words.hpp"

namespace warpglass {

bool has_word(std::string_view name, std::string_view words) {
  std::string lower(name);
  std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return std::tolower(c); });
  return std::ranges::any_of(split(words, ' '), [&](const std::string& word) {
    return lower.find(word) != std::string::npos;
  });
}

std::string_view kernel_kind(std::string_view name) {
  // The first match counts: convolutions and attention are built from products.
  constexpr std::pair<std::string_view, std::string_view> kWords[] = {
      {"communication", "nccl rccl nvshmem cross_device_reduce allreduce all_reduce alltoall"},
      {"attention", "flash fmha attention attn sdpa"},
      {"convolution", "conv2d conv3d convolve convolution fprop dgrad wgrad winograd scudnn"},
      {"elementwise", "elementwise multi_tensor_apply triton_poi_ loop_fusion catarray"},
      {"indexing", "embedding fbgemm"},
      {"products", "gemm gemv nvjet cutlass matmul xmma splitkreduce triton_tem_ cijk_"},
      {"normalization", "norm softmax bn_fw bn_bw gammabeta"},
      {"reduction", "reduce reduction scan sort topk triton_red_ triton_per_"},
      {"indexing", "index gather scatter"},
  };
  for (const auto& [kind, words] : kWords) {
    if (has_word(name, words)) {
      return kind;
    }
  }
  return "other";
}

}  // namespace warpglass
