// The traffic between a kernel and each level of memory, as a graph to draw.
#pragma once

#include "report/kernels/measured_kernel.hpp"

namespace warpglass {

struct MemoryHierarchy {
  struct Unit {
    std::string name;  // Kernel, Shared, L1, L2 or DRAM.
    std::optional<double> hit_percent;
    std::optional<double> peak_percent;
  };
  // Data flows from `from` to `to`. What was not measured is empty.
  struct Link {
    std::string from;
    std::string to;
    std::string label;  // "global loads", "reads"
    std::optional<double> requests;
    std::optional<double> bytes;
    std::optional<double> bytes_per_second;
    std::optional<double> peak_percent;
    std::optional<double> instructions;
  };

  std::vector<Unit> units;
  std::vector<Link> links;  // Empty where no traffic was measured.
};

MemoryHierarchy kernel_memory_hierarchy(const MeasuredKernel& kernel);

// Read and written, from whichever of DRAM's counters the launch has.
std::optional<double> dram_bytes(const MeasuredKernel& kernel);

// What kernel_memory_hierarchy() needs measured.
std::vector<std::string> memory_hierarchy_formulas();

}  // namespace warpglass
