// Time, added up by call stack or by nesting of ranges.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "report/store/report.hpp"

namespace warpglass {

enum class FlameKind {
  kCpu,        // CPU samples.
  kWaiting,    // OS calls that can block and waits for the GPU, under their callers.
  kGpuStacks,  // GPU operations, under the stack and the library call that launched them.
  kGpuRanges,  // GPU operations, under the ranges open at their launch.
};

// "cpu", "waiting", "gpu" and "gpu-nvtx".
std::vector<std::string> flame_kind_names();
std::string_view name_of(FlameKind kind);
// Throws UsageError for any other name.
FlameKind flame_kind_named(std::string_view name);

struct FlameOptions {
  FlameKind kind = FlameKind::kCpu;
  // Only time inside this window counts.
  std::optional<int64_t> start_ns;
  std::optional<int64_t> end_ns;
  // Gives each line of a function a node of its own.
  bool by_line = false;

  bool operator==(const FlameOptions&) const = default;
};

struct FlameNode {
  enum class Type { kRoot, kThread, kNative, kPython, kRange, kCall, kGpu };

  Type type = Type::kRoot;
  std::string name;  // A Python frame reads "step (train.py)", or by line "step (train.py:12)".
  std::string module;
  std::string file;
  int64_t line = 0;  // Zero where the node stands for a whole function.
  int64_t total_ns = 0;
  int64_t self_ns = 0;
  std::vector<FlameNode> children;  // In order of name.
};

struct FlameTree {
  FlameKind kind = FlameKind::kCpu;
  std::string title;
  // Why it shows no stack or range at all. Empty if it shows some.
  std::string hint;
  FlameNode root;
  // How much of the time has no stack, where that is enough to mislead.
  std::string caveat;
};

FlameTree build_flame_tree(const Report& report, const FlameOptions& options);

// The same time with the innermost frames at the top, each above its callers. Only the
// `most_frames` widest have their children and their own time.
FlameNode invert(const FlameNode& root, size_t most_frames);

}  // namespace warpglass
