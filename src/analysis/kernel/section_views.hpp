// The tables that a section can name under `views`, because formulas cannot express them.
#pragma once

#include <span>

#include "analysis/kernel/source.hpp"

namespace warpglass {

struct SectionView {
  std::string_view name;
  std::vector<std::string> (*formulas)();  // What it needs measured.
  std::vector<Table> (*tables)(const MeasuredKernel&, const KernelSource&);
};

std::span<const SectionView> section_views();

// The `count` lines with the most samples or, with no line information, the instructions.
Table hot_spots(const KernelSource& source, size_t count);

// "long_scoreboard 92%, wait 5%"
std::string main_stalls(const CodeCounters& counters);

// "gather.cu:41"
std::string short_location(const SourceLocation& location);

inline Value to_value(std::optional<double> number) { return number ? Value(*number) : Value(); }

}  // namespace warpglass
