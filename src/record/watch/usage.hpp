// A watched process's calls, and their sums over a stretch of time.
#pragma once

#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "nvidia/cuda_calls.hpp"
#include "record/watch/gpu_time.hpp"

namespace warpglass {

// A process's TextRecords.
class Texts {
 public:
  void define(TextId id, std::string_view text);

  std::string_view whole(TextId id) const { return find(id).whole; }
  // A call's name, or a kernel's short one.
  const std::string& name(TextId id) const { return find(id).name; }
  CallCategory category(TextId call) const { return find(call).category; }

 private:
  struct Entry {
    std::string whole;
    std::string name;
    CallCategory category = CallCategory::kTrivial;
  };
  const Entry& find(TextId id) const;

  std::unordered_map<TextId, Entry> entries_;
};

// One that has returned. Moments are by CLOCK_MONOTONIC.
struct DriverCall {
  int64_t start_ns = 0;
  int64_t end_ns = 0;
  TextId name = 0;
  TextId work = 0;  // The kernel or graph that it launched.
  CallCategory category = CallCategory::kTrivial;
  bool is_blocking = false;  // It waits for the GPU, as some copies do.
  bool follows_gap = false;  // Calls of its thread were lost just before it.

  int64_t duration_ns() const { return end_ns - start_ns; }
};

void add_call(CallTotals& totals, const DriverCall& call);
void add_totals(CallTotals& totals, const CallTotals& more);

struct KernelUsage {
  int64_t launches = 0;
  GpuTally gpu;
};

struct Usage {
  int64_t length_ns = 0;
  CallTotals calls{};
  std::unordered_map<TextId, KernelUsage> kernels;

  void add(const DriverCall& call);
  void add(const Usage& other);
};

}  // namespace warpglass
