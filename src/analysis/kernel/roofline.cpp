#include "analysis/kernel/roofline.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/words.hpp"

namespace warpglass {
namespace {

// Formulas for an amount of work and for the most that the chip does in a second.
struct Ceiling {
  std::string name;
  std::string amount;
  std::string peak;
};

constexpr const char* kPeakRate = ".sum.peak_sustained_elapsed.per_second";

std::vector<Ceiling> arithmetic_ceilings() {
  const auto plain = [](const char* name, const char* type, const char* fma, int flops) {
    return Ceiling{name, text("derived__flops_{}", type),
                   text("{} * sm__sass_thread_inst_executed_op_{}_pred_on.sum.peak_sustained * "
                        "sm__cycles_elapsed.avg.per_second",
                        flops, fma)};
  };
  // Chips divide one input type among counters in different ways.
  const auto tensor = [](const char* type, const char* counters) {
    std::vector<std::string> amounts;
    std::vector<std::string> peaks;
    for (const std::string& counter : split(counters, ' ')) {
      amounts.push_back(text("sm__ops_path_tensor_src_{}.sum?", counter));
      peaks.push_back(text("sm__ops_path_tensor_src_{}{}?", counter, kPeakRate));
    }
    return Ceiling{text("Tensor {}", type), text("sum({})", join(amounts, ", ")),
                   text("first({})", join(peaks, ", "))};
  };
  return {plain("FP64", "fp64", "dfma", 2),
          plain("FP32", "fp32", "ffma", 2),
          plain("FP16", "fp16", "hfma", 4),
          tensor("FP64", "fp64"),
          tensor("TF32", "tf32_dst_fp32"),
          tensor("BF16", "bf16_dst_fp32"),
          tensor("FP16", "fp16 fp16_dst_fp32 fp16_bf16_tf32_dst_fp32 fp16_dst_fp16"),
          tensor("FP8", "fp8 fp8_dst_fp32 fp8_dst_fp16 fp4_fp6_fp8_dst_fp32 fp4_fp6_fp8_dst_fp16"),
          tensor("FP4", "fp4_dst_fp32"),
          tensor("INT8", "int8")};
}

std::vector<Ceiling> memory_ceilings() {
  const auto level = [](const char* name, const char* counter) {
    return Ceiling{name, text("{}.sum", counter), text("{}{}", counter, kPeakRate)};
  };
  // L1 returns 128 bytes a cycle, whether they come from its cache or from shared memory.
  return {level("DRAM", "dram__bytes"),
          level("L2", "lts__t_bytes"),
          {"L1", "128 * l1tex__data_pipe_lsu_wavefronts.sum",
           text("128 * l1tex__data_pipe_lsu_wavefronts{}", kPeakRate)}};
}

template <class Entry>
std::vector<Entry> measure(const MeasuredKernel& kernel, const std::vector<Ceiling>& ceilings) {
  std::vector<Entry> entries;
  for (const Ceiling& ceiling : ceilings) {
    const std::optional<double> amount = kernel.compute(ceiling.amount);
    const std::optional<double> peak = kernel.compute(ceiling.peak);
    if (amount && peak > 0 && kernel.duration_ns > 0) {
      entries.push_back({ceiling.name, *amount, *amount / *kernel.duration_ns * 1e9, *peak});
    }
  }
  return entries;
}

}  // namespace

Roofline kernel_roofline(const MeasuredKernel& kernel) {
  Roofline roofline;
  roofline.arithmetic = measure<Roofline::Arithmetic>(kernel, arithmetic_ceilings());
  // From Ampere on, CUPTI's peak is for sparse matrices, which is twice that for dense ones.
  for (Roofline::Arithmetic& arithmetic : roofline.arithmetic) {
    const double dense = arithmetic.peak_flops_per_second / 2;
    if (kernel.compute_major >= 8 && arithmetic.name.starts_with("Tensor") &&
        arithmetic.name != "Tensor FP64" && arithmetic.flops_per_second <= dense) {
      arithmetic.peak_flops_per_second = dense;
    }
  }
  roofline.levels = measure<Roofline::Level>(kernel, memory_ceilings());
  for (const Roofline::Arithmetic& arithmetic : roofline.arithmetic) {
    for (const Roofline::Level& level : roofline.levels) {
      if (arithmetic.flops > 0 && level.bytes > 0) {
        const double intensity = arithmetic.flops / level.bytes;
        roofline.points.push_back(
            {arithmetic.name, level.name, intensity, arithmetic.flops_per_second,
             std::min(arithmetic.peak_flops_per_second, intensity * level.peak_bytes_per_second)});
      }
    }
  }
  return roofline;
}

std::vector<std::string> roofline_formulas() {
  std::vector<std::string> formulas = {"gpu__time_duration.sum"};
  for (const std::vector<Ceiling>& ceilings : {arithmetic_ceilings(), memory_ceilings()}) {
    for (const Ceiling& ceiling : ceilings) {
      formulas.insert(formulas.end(), {ceiling.amount, ceiling.peak});
    }
  }
  return formulas;
}

}  // namespace warpglass
