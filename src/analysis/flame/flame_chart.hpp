// Flame graphs in order of time: the stacks of each thread, or of each stream's launches.
#pragma once

#include "analysis/flame/flame_tree.hpp"

namespace warpglass {

struct ChartFrame {
  std::string name;
  std::string owner;  // Its thread or stream. Each has a band of rows, which begins with its name.
  size_t row = 0;
  int64_t start_ns = 0;
  int64_t end_ns = 0;
};

// Of the events that touch the window. Where they are too many to see, the longest stand for all.
std::vector<ChartFrame> build_flame_chart(const Report& report, FlameKind kind, int64_t start_ns,
                                          int64_t end_ns);

}  // namespace warpglass
