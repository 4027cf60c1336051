// A kernel's arithmetic against the chip's ceilings, at the clocks that were measured.
#pragma once

#include "report/kernels/measured_kernel.hpp"

namespace warpglass {

struct Roofline {
  struct Arithmetic {
    std::string name;  // FP64, FP32, FP16, or "Tensor" and the input type.
    double flops = 0;  // Operations in the launch. A fused multiply-add is two.
    double flops_per_second = 0;
    double peak_flops_per_second = 0;
  };
  struct Level {
    std::string name;  // DRAM, L2 or L1.
    double bytes = 0;
    double bytes_per_second = 0;
    double peak_bytes_per_second = 0;
  };
  // One for each arithmetic that the kernel used and each level that it moved data through.
  struct Point {
    std::string arithmetic;
    std::string level;
    double flops_per_byte = 0;
    double flops_per_second = 0;
    double attainable_flops_per_second = 0;  // The roof above this point.
  };

  std::vector<Arithmetic> arithmetic;  // Empty where the roofline was not measured.
  std::vector<Level> levels;
  std::vector<Point> points;
};

Roofline kernel_roofline(const MeasuredKernel& kernel);

// What it needs measured.
std::vector<std::string> roofline_formulas();

}  // namespace warpglass
