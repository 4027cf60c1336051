#include "analysis/kernel/memory_hierarchy.hpp"

#include "base/error.hpp"

namespace warpglass {
namespace {

// These hold formulas. An empty one has no value.
struct UnitFormulas {
  const char* name;
  std::string hit_percent;
  std::string peak_percent;
};

struct LinkFormulas {
  const char* from;
  const char* to;
  const char* label;
  std::string requests;
  std::string bytes;
  std::string peak_percent;
  std::string instructions;
};

constexpr const char* kOfPeak = ".avg.pct_of_peak_sustained_elapsed";

std::vector<UnitFormulas> unit_formulas() {
  return {{"Kernel", "", ""},
          {"Shared", "", text("l1tex__data_pipe_lsu_wavefronts_mem_shared{}", kOfPeak)},
          {"L1", "l1tex__t_sector_hit_rate.pct", text("l1tex__throughput{}", kOfPeak)},
          {"L2", "lts__t_sector_hit_rate.pct", text("lts__throughput{}", kOfPeak)},
          {"DRAM", "", text("gpu__dram_throughput{}", kOfPeak)}};
}

std::vector<LinkFormulas> link_formulas() {
  const auto l1 = [](const char* from, const char* to, const char* label, const char* access) {
    return LinkFormulas{from,
                        to,
                        label,
                        text("l1tex__t_requests_pipe_lsu_mem_{}.sum", access),
                        text("32 * l1tex__t_sectors_pipe_lsu_mem_{}.sum", access),
                        "",
                        text("derived__instructions_{}", access)};
  };
  const auto shared = [](const char* from, const char* to, const char* label, const char* access) {
    const std::string counter = text("l1tex__data_pipe_lsu_wavefronts_mem_shared_op_{}", access);
    const std::string instructions = text("derived__instructions_shared_{}", access);
    return LinkFormulas{
        from,        to, label, instructions, text("128 * {}.sum", counter), counter + kOfPeak,
        instructions};
  };
  const auto l2 = [](const char* from, const char* to, const char* label, const char* access,
                     const std::string& counter) {
    return LinkFormulas{from,
                        to,
                        label,
                        text("lts__t_requests_srcunit_tex_op_{}.sum", access),
                        counter + ".sum",
                        counter + kOfPeak};
  };
  const auto dram = [](const char* from, const char* to, const char* label, const char* access) {
    const auto either = [&](const char* suffix) {
      return text("first(dram__bytes_{0}{1}?, dram__bytes_op_{0}{1}?)", access, suffix);
    };
    return LinkFormulas{from, to, label, "", either(".sum"), either(kOfPeak)};
  };
  return {l1("L1", "Kernel", "global loads", "global_op_ld"),
          l1("Kernel", "L1", "global stores", "global_op_st"),
          l1("L1", "Kernel", "local loads", "local_op_ld"),
          l1("Kernel", "L1", "local stores", "local_op_st"),
          shared("Shared", "Kernel", "shared loads", "ld"),
          shared("Kernel", "Shared", "shared stores", "st"),
          {"L2", "Shared", "bulk copies", "",
           "l1tex__m_xbar2l1tex_read_bytes_mem_global_op_tma_ld.sum?"},
          {"Shared", "L2", "bulk copies", "",
           "l1tex__m_l1tex2xbar_write_bytes_mem_global_op_tma_st.sum?"},
          l2("L2", "L1", "reads", "read", "l1tex__m_xbar2l1tex_read_bytes"),
          l2("L1", "L2", "writes", "write", "l1tex__m_l1tex2xbar_write_bytes"),
          dram("DRAM", "L2", "reads", "read"),
          dram("L2", "DRAM", "writes", "write")};
}

}  // namespace

MemoryHierarchy kernel_memory_hierarchy(const MeasuredKernel& kernel) {
  const auto compute = [&](const std::string& formula) {
    return formula.empty() ? std::nullopt : kernel.compute(formula);
  };
  MemoryHierarchy hierarchy;
  for (const UnitFormulas& unit : unit_formulas()) {
    hierarchy.units.push_back({unit.name, compute(unit.hit_percent), compute(unit.peak_percent)});
  }
  for (const LinkFormulas& link : link_formulas()) {
    if (const std::optional<double> bytes = compute(link.bytes)) {
      hierarchy.links.push_back({link.from, link.to, link.label, compute(link.requests), bytes,
                                 compute(link.bytes + " / gpu__time_duration.sum * 1e9"),
                                 compute(link.peak_percent), compute(link.instructions)});
    }
  }
  return hierarchy;
}

std::optional<double> dram_bytes(const MeasuredKernel& kernel) {
  return kernel.compute(
      "first(dram__bytes.sum, dram__bytes_read.sum + dram__bytes_write.sum, "
      "dram__bytes_op_read.sum + dram__bytes_op_write.sum)");
}

std::vector<std::string> memory_hierarchy_formulas() {
  std::vector<std::string> formulas = {"gpu__time_duration.sum"};
  for (const UnitFormulas& unit : unit_formulas()) {
    formulas.insert(formulas.end(), {unit.hit_percent, unit.peak_percent});
  }
  for (const LinkFormulas& link : link_formulas()) {
    formulas.insert(formulas.end(),
                    {link.requests, link.bytes, link.peak_percent, link.instructions});
  }
  std::erase(formulas, "");
  return formulas;
}

}  // namespace warpglass
